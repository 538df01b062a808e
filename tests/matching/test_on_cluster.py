"""The geo index and the contact sets on three primaries, and subscribers while one of them is down."""

from contextlib import contextmanager

import numpy as np
import pytest
from redis import RedisError

from benchmarks.replicated import client_of, redis_cluster
from benchmarks.servers import wait_until
from cmb import events
from cmb.durability import outbox, repair
from cmb.events import Event, batch_subscriber
from cmb.models import OutboxRow, RedisState
from cmb.queue.registry import JOBS
from cmb.queue.worker import Worker
from cmb.redis.client import connect
from cmb.redis.shards import TAGS
from matching.contacts import sets
from matching.contacts.sets import ContactSets
from matching.people import grid
from matching.people.geo import RECORD, GeoIndex

pytestmark = [pytest.mark.cluster, pytest.mark.django_db]
CENTRE = int(grid.cell_at(10, 10))


class Touched(Event, frozen=True, tag="test.touched"):
    key: str


@pytest.fixture(scope="module")
def nodes():
    with redis_cluster(config="cluster-require-full-coverage no\nappendonly yes\nappendfsync always") as started:
        yield started


@pytest.fixture
def cluster(nodes, monkeypatch):
    client = connect(nodes[0].url.replace("redis", "redis+cluster"), timeout=30)
    for module in ("durability.repair", "durability.outbox", "queue.registry", "queue.worker"):
        monkeypatch.setattr(f"cmb.{module}.get_client", lambda: client)
    client.flushall()
    repair.rebuild_indexes(force=True)
    return client


@contextmanager
def down(node):
    node.kill()
    try:
        yield
    finally:
        node.start()
        wait_until(lambda: client_of(node).cluster("info")["cluster_state"] == "ok", "the node")


def town(seed, size=600):
    people = np.zeros(size, RECORD)
    people["id"], people["gender"] = np.arange(1, size + 1), 1
    people["cell"] = grid.cell_at(*np.random.default_rng(seed).normal(10, 0.06, (2, size)))
    return people


def found(index):
    return sorted(one for people, _ in index.outward(CENTRE, 100) for one in people.tolist())


def test_people_who_move_between_shards_are_found_once_and_logged(cluster, nodes):
    index, moved = GeoIndex(cluster), town(1)
    index.put(town(0))
    position = index.position()
    index.put(moved)
    assert found(index) == moved.tolist()
    assert all(len(client_of(node).keys("geo*shelf*")) > 80 for node in nodes)
    later, written = index.written_since(position)
    assert sorted(written.tolist()) == moved[moved != town(0)].tolist()
    assert index.written_since(later, also=[7])[1].tolist() == [moved[6].tolist()]
    index.remove(range(1, 601))
    assert (found(index), index.count()) == ([], 0)


@pytest.mark.parametrize("dump_is_refused", [False, True])
def test_counts_across_shards_equal_brute_force_and_leave_no_copy(cluster, nodes, monkeypatch, dump_is_refused):
    random = np.random.default_rng(0)
    lists = {one: random.permutation(6000)[: (0, 5, 300, 5000)[one % 7 % 4]].tolist() for one in range(60)}
    ContactSets(cluster).replace(lists.items())
    monkeypatch.setattr(sets, "COMPARISONS_PER_SCRIPT", 1000)
    if dump_is_refused:
        execute = sets.execute
        monkeypatch.setattr(sets, "execute", lambda *words: b"newer" if "DUMP" in words else execute(*words))
    for one in range(1, 4):
        expected = [len({*lists[one]} & {*theirs}) for theirs in lists.values()]
        assert ContactSets(cluster).count_shared(one, list(lists)) == expected
    assert ContactSets(cluster).owners() == {one for one, listed in lists.items() if listed}
    assert not any(client_of(node).keys("*copy") for node in nodes)


def test_the_geo_index_takes_what_it_can_while_a_primary_is_down(cluster, nodes):
    index, moved = GeoIndex(cluster), town(1)
    index.put(town(0))
    with down(nodes[1]), pytest.raises(RedisError):
        index.put(moved)
    assert 350 < len({*found(index)} & {*moved.tolist()}) < 450
    index.put(moved)
    assert found(index) == moved.tolist()


@pytest.fixture
def touch(cluster, own_hooks):
    @batch_subscriber("touch", Touched, writes_index=True)
    def write(touched):
        for one in touched:
            cluster.set(one.key, 1)

    return lambda *keys: events.publish_many(map(Touched, keys))


@pytest.mark.parametrize("number", range(3))
def test_effects_for_the_other_primaries_go_on_and_nothing_is_rebuilt(cluster, nodes, touch, number, monkeypatch):
    lost, kept = TAGS[8 * number], TAGS[8 * number - 1]
    monkeypatch.setattr(outbox, "BATCH", 2)
    with down(nodes[number]):
        touch(f"{lost}1", f"{lost}2", f"{lost}3", f"{kept}now")
        assert cluster.exists(f"{kept}now")
        # A publisher that crashed left this row, behind those that cannot be delivered.
        OutboxRow.objects.update(due_at=OutboxRow.objects.first().created_at)
        OutboxRow.objects.create(subscriber="touch", payload=f'{{"type": "test.touched", "key": "{kept}swept"}}')
        outbox.sweep()
        assert cluster.exists(f"{kept}swept")
        assert list(OutboxRow.objects.values_list("attempts", flat=True)) == [0, 0, 0]
        with pytest.raises(RedisError):
            outbox.catch_up("touch")
    assert repair.is_consistent()
    assert outbox.catch_up("touch") == 3
    assert cluster.exists(f"{lost}1", f"{lost}2", f"{lost}3") == 3
    assert repair.is_consistent()
    assert RedisState.objects.get().behind == "{}"


@pytest.mark.parametrize("loser", range(2))
def test_lost_writes_are_noticed_around_an_outage(cluster, nodes, touch, loser):
    """The first primary goes back to before it went down, or the second to before it took writes without it."""
    [key] = client_of(nodes[loser]).keys("mark*")
    snapshots = [client_of(nodes[loser]).dump(key)]
    touch(TAGS[0])
    snapshots.append(client_of(nodes[loser]).dump(key))
    with down(nodes[0]):
        touch(TAGS[8])
    client_of(nodes[loser]).restore(key, 0, snapshots[loser], replace=True)
    for _ in range(5):
        touch(TAGS[16])
    assert not repair.is_consistent()


def test_a_write_to_a_primary_that_then_dies_is_not_counted_as_safe(cluster, nodes):
    outage = down(nodes[2])
    with pytest.raises(RedisError), repair.tracked():
        outage.__enter__()
    outage.__exit__(None, None, None)


def test_the_outbox_is_swept_while_its_own_queue_is_down(cluster, nodes, touch):
    sweep = JOBS["outbox.sweep"]
    sweep.tick()
    [number] = [number for number, node in enumerate(nodes) if client_of(node).keys("*outbox.sweep*")]
    kept = TAGS[8 * number - 1]
    OutboxRow.objects.create(subscriber="touch", payload=f'{{"type": "test.touched", "key": "{kept}"}}')
    worker = Worker([sweep])
    worker._paused = set()
    with down(nodes[number]), pytest.raises(RedisError):
        worker._work(*worker._alarms)
    assert cluster.exists(kept)
