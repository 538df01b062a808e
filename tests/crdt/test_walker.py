import time

import pytest
from django.core.management import CommandError, call_command

from benchmarks.crdt.nodes import farm_of
from benchmarks.crdt.programs import OURS
from crdt import get_store
from crdt.farm.walk import Plan, walk

KEYS = [f"k{n}" for n in range(300)]


def test_refills_an_emptied_cluster_visiting_each_key_once(trio, store_on):
    store = store_on(*trio, write_quorum=3)
    store.insert([*((key, "m", -1) for key in KEYS), *(("large", str(n), 5) for n in range(5000))])
    store.delete([("only tombstones", "m", 1), *(("large", str(n), 5) for n in range(2500))])
    trio[0].client.flushall()
    tally = store.run(walk, Plan())
    assert (tally.keys, tally.copied, tally.failures) == (302, 5301, 0)
    assert trio[0].contents() == trio[1].contents() == trio[2].contents()
    assert store.run(walk, Plan()).copied == 0


def test_leaves_other_data_alone(trio, store_on):
    store_on(trio[0], prefix="[a]*").insert([("k", "m", 1), ("clash", "m", 1)])
    trio[0].client.mset({"": "x", "[a]*text+": "x", "[a]*clash-": "x"})
    trio[0].client.zadd("another+", {"m": 1})
    tally = store_on(*trio, prefix="[a]*").run(walk, Plan())
    assert trio[1].client.keys() == [b"[a]*k+"]
    assert "clash" in "".join(tally.causes)


def test_an_unreachable_shard_is_reported_and_the_rest_repaired(trio, store_on):
    store_on(trio[1]).insert([("k", "m", 1)])
    with trio[0].killed(), pytest.raises(CommandError, match="incomplete"):
        call_command("crdt_walker", f"-redis.instances={farm_of(*trio)}", "-http.address=127.0.0.1:0", "-once")
    assert trio[2].contents() == {b"k+": [(b"m", 1)]}


def test_purges_only_old_tombstones_and_only_when_every_cluster_agrees(trio, store_on):
    store_on(trio[0]).insert([("k", "0", -1)])
    store_on(*trio[1:]).delete(("k", str(n), n) for n in range(500))
    store = store_on(*trio, connect_timeout=0.2, read_timeout=0.2)
    with trio[0].frozen():
        assert store.run(walk, Plan(purge_below=499)).purged == 0
    assert trio[1].client.zcard("k-") == 500
    OURS.walk(farm_of(*trio), "-purge.tombstones.below", "499")
    assert [node.contents() for node in trio] == [{b"k-": [(b"499", 499)]}] * 3


def test_a_cluster_with_other_shards_is_added_by_walking(nodes, store_on):
    store_on(nodes[:2]).insert((key, "m", 1) for key in KEYS)
    store_on(nodes[:2], nodes[2:]).run(walk, Plan())
    assert store_on(nodes[2:]).count(KEYS) == [1] * 300


def test_a_cluster_is_resharded_in_place_on_request(trio, store_on):
    store_on(trio[:2]).insert((key, member, 1) for key in KEYS for member in "ab")
    store = store_on(trio)
    store.delete((key, "b", 2) for key in KEYS)
    assert store.run(walk, Plan()).misplaced > 100
    assert sum(store.count(KEYS)) < 200
    assert store.run(walk, Plan(move_misplaced=True)).failures == 0
    assert store.select(KEYS) == [[(key.encode(), b"a", 1)] for key in KEYS]
    assert sum(node.client.dbsize() for node in trio) == 600


def test_keeps_to_its_rate(nodes, store_on):
    store = store_on(nodes[0])
    store.insert((key, "m", 1) for key in KEYS)
    began = time.monotonic()
    store.run(walk, Plan(keys_per_second=250))
    assert time.monotonic() - began >= 0.19


def test_the_command_uses_the_setting_by_default(trio, store_on, settings):
    settings.CRDT = {"FARM": farm_of(*trio), "PREFIX": "p:"}
    store_on(trio[2], prefix="p:").insert([("k", "m", 1)])
    call_command("crdt_walker", "-once=true", "-http.address", "127.0.0.1:0", "--redis.mcpi=2")
    assert get_store().count(["k"]) == [1]
