"""Sentinel's failover, and a Redis Cluster's failover and resharding."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.crdt import failovers
from benchmarks.crdt.history import History
from benchmarks.replicated import client_of, port_of, redis_cluster, redis_sentinels
from benchmarks.servers import free_port, redis_node
from crdt import Config, Store, Unavailable


def sentinel_of(port):
    return redis_node("--sentinel", config=f"sentinel monitor cmb 127.0.0.1 {port} 2")


def test_sentinels_are_asked_in_turn_and_again_on_each_connection(nodes):
    with sentinel_of(nodes[0].port) as sentinel:
        sentinels = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{port_of(sentinel)}"
        store = Store(f"{sentinels}/cmb/2")
        store.insert([("k", "a", 1)])
        client_of(sentinel).sentinel_remove("cmb")
        client_of(sentinel).sentinel_monitor("cmb", "127.0.0.1", nodes[1].port, 2)
        nodes[0].client.client_kill_filter(_type="normal")
        store.insert([("k", "b", 1)])
        assert list(nodes[1].client.info("keyspace")) == ["db2"]
        with pytest.raises(Unavailable, match="does not know other"):
            Store(f"{sentinels}/other").count(["k"])


def test_a_replica_that_sentinel_calls_the_primary_is_not_read():
    with (
        redis_node(config=f"replicaof 127.0.0.1 {free_port()}") as replica,
        sentinel_of(port_of(replica)) as sentinel,
        pytest.raises(Unavailable, match="ROLE"),
    ):
        Store(f"redis+sentinel://127.0.0.1:{port_of(sentinel)}/cmb").count(["k"])


@pytest.mark.slow
def test_a_failover_by_hand_loses_no_acknowledged_write():
    with failovers.sentinel_failover() as trouble, ThreadPoolExecutor() as pool:
        store, written = Store(Config(trouble.cluster, write_timeout=60)), 1
        idle = Store(trouble.cluster)
        idle.insert([("k", "0", 0)])
        over = pool.submit(trouble.happen)
        while not over.done():
            store.insert([("k", str(written), written)])
            written += 1
        over.result()
        idle.insert([("k", "last", 0)])
        assert len(failovers.read_afresh(trouble.cluster, [b"k"])) == written + 1


@pytest.mark.slow
def test_writes_go_on_without_a_replica_and_without_sentinels():
    with redis_sentinels() as (sentinel, primary, replica):
        store = Store(Config(f"redis+sentinel://127.0.0.1:{port_of(sentinel)}/cmb", write_timeout=60))
        store.insert([("k", "a", 1)])
        assert client_of(replica).zcard("k+") == 1
        for lost in (replica, sentinel):
            lost.kill()
            store.insert([("k", lost.url, 1)])
        assert client_of(primary).zcard("k+") == 3


@pytest.mark.cluster
def test_a_cluster_is_found_again_when_its_only_seed_is_replaced():
    with failovers.cluster_failover() as trouble:
        store = Store(trouble.cluster)
        assert store.count(["k"]) == [0]
        trouble.happen()
        keys = [str(n) for n in range(30)]
        store.insert((key, "m", 1) for key in keys)
        assert store.count(keys) == [1] * 30


@pytest.mark.cluster
@pytest.mark.parametrize("cap", [None, 3])
def test_a_migrating_slot_serves_everything_as_a_plain_redis_does(nodes, store_on, cap):
    rng, keys = random.Random(1), [b"k}a", b"k}b", b"k}c"]  # of one slot
    with redis_cluster(primaries=2) as members:
        slot = client_of(members[0]).execute_command("CLUSTER KEYSLOT", "{:k}")
        source, target = members if slot < 8192 else members[::-1]
        plain = store_on(nodes[0], max_size=cap)
        moving = Store(Config(f"redis+cluster://127.0.0.1:{port_of(source)}", max_size=cap))

        def same(method, *args, **options):
            assert getattr(moving, method)(*args, **options) == getattr(plain, method)(*args, **options)

        same("insert", [(key, "a", 1) for key in keys])
        same("delete", [(keys[0], "b", 1)])
        failovers.begin_move(client_of(source), client_of(target), slot)
        for step in range(60):
            tuples = [(rng.choice(keys), rng.choice("abcde"), step // 4 + rng.randrange(3)) for _ in range(4)]
            same(rng.choice(["insert", "delete"]), tuples)
            same("select", keys)
            same("select_merged", keys, limit=2, backwards=step % 2 == 0)
            same("score", [(key, member) for key in keys for member in "abcde"])
            same("count", keys)
            same("nth", [(key, 1) for key in keys])
            if step % 12 == 11:
                failovers.move_one_set(client_of(source), port_of(target), slot)
        same("drop", keys)
        assert client_of(source).dbsize() == client_of(target).dbsize() == 0


def test_the_history_check_tells_losses_from_writes_that_were_refused():
    history = History([b"k"])
    for member, deleted in [(b"lost", False), (b"back", True), (b"unsure", False)]:
        history.wrote(b"k", member, (1, deleted), acknowledged=True)
    history.wrote(b"k", b"unsure", (2, True), acknowledged=False)
    history.saw(b"k", {b"back": 0})
    assert (history.lost, history.returned) == ({(b"k", b"lost")}, {(b"k", b"back")})
