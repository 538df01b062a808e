"""Clusters found to agree are not hashed again, until anyone changes the key."""

import asyncio
import random

import pytest

from crdt import Store


def scripts_run(node):
    return node.client.info("commandstats")["cmdstat_evalsha"]["calls"]


def scores(store, offset=150):
    return [record.score for record in store.select(["k"], offset=offset, limit=2)[0]]


def hide_a_difference(first, *others):
    """Each skips as many members as before and shows the same page, but merged they skip one more."""
    first.client.zrem("k+", "190")
    for node in others:
        node.client.zrem("k+", "191")
    for node in (first, *others):
        node.client.zadd("k+", {"top": 999})


@pytest.fixture(autouse=True)
def _track_at_once(monkeypatch):
    monkeypatch.setattr("crdt.farm.agreements._UNTRACKED_READS", 0)


@pytest.fixture
def warm(trio, store_on):
    store = store_on(*trio, write_quorum=3, repair_strategy="NoRepairs")
    store.insert(("k", str(n), n) for n in range(200))
    for _ in range(2):
        assert scores(store) == [49, 48]
    return store


def test_an_unchanged_key_is_not_hashed_again(warm, trio):
    before = scripts_run(trio[0])
    assert (scores(warm), scores(warm, 100)) == ([49, 48], [99, 98])
    assert (scores(warm, 152), scores(warm, 154)) == ([47, 46], [45, 44])
    assert scripts_run(trio[0]) == before
    assert scores(warm, 157) == [42, 41]
    assert scripts_run(trio[0]) == before + 1


@pytest.mark.parametrize("event", ["nothing", "reconnection", "flush"])
def test_a_change_by_another_program_is_noticed(warm, trio, event):
    for node in trio:
        if event == "reconnection":
            node.client.client_kill_filter(_type="normal")
        elif event == "flush":
            node.client.flushall()
            node.client.zadd("k+", {str(n): n for n in range(200)})
    hide_a_difference(*trio)
    assert [scores(warm) for _ in range(3)] == [[50, 49]] * 3


def test_nothing_is_assumed_of_a_cluster_that_was_away(warm, trio):
    with trio[0].killed():
        assert [scores(warm) for _ in range(3)] == [[49, 48]] * 3
    trio[0].client.zadd("k+", {str(n): n for n in range(200) if n != 190} | {"top": 999})
    assert scores(warm) == [50, 49]


@pytest.mark.parametrize("denied", ["-hello", "-client"])
def test_a_user_who_may_not_track_gets_exact_pages(warm, trio, denied):
    for node in trio:
        node.client.execute_command("ACL SETUSER", "untracked", "reset", "on", ">secret", "~*", "+@all", denied)
    store = Store(";".join(f"redis://untracked:secret@{node.address}" for node in trio))
    assert [scores(store) for _ in range(3)] == [[49, 48]] * 3
    hide_a_difference(*trio)
    assert scores(store) == [50, 49]
    store.close()


def test_concurrent_pages_match_the_union_of_clusters_that_drift(nodes, store_on):
    clusters, rng = nodes[:3], random.Random(1)
    store, held = store_on(*clusters, repair_strategy="NoRepairs"), {key: set(range(0, 2600, 20)) for key in "ab"}
    for node in clusters:
        for key, numbers in held.items():
            node.client.zadd(f"{key}+", {str(n): n for n in numbers})

    async def read(keys, offset):
        pages = await store.aselect(keys, offset=offset, limit=3)
        expected = [sorted(held[key], reverse=True)[offset : offset + 3] for key in keys]
        assert [[record.score for record in page] for page in pages] == expected

    async def use():
        for _ in range(15):
            key, added = rng.choice("ab"), rng.sample(range(2000, 2600), 3)
            held[key].update(added)
            for batches in ([[n] for n in added], [added] * 3):
                for node, batch in zip(clusters, batches, strict=True):
                    node.client.zadd(f"{key}+", {str(n): n for n in batch})
                for _ in range(2):
                    await asyncio.gather(*(read(list(keys), rng.randrange(100, 180)) for keys in ("a", "b", "ab")))

    asyncio.run(use())
