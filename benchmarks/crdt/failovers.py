"""Clusters that replicate by themselves, and the things that befall them. The tests use them too."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from benchmarks.replicated import client_of, port_of, redis_cluster, redis_sentinels
from benchmarks.servers import Server, wait_until
from crdt import Store


@dataclass(frozen=True)
class Trouble:
    cluster: str  # its entry in a farm string
    happen: Callable[[], None]  # returns when it is over


@contextmanager
def sentinel_failover(keys: Sequence[bytes] = ()) -> Iterator[Trouble]:
    """By hand, which is the worst kind: the old primary takes writes for seconds more, and then forgets them."""
    with redis_sentinels() as (sentinel, _, replica):
        asked = client_of(sentinel)

        def happen() -> None:
            wait_until(lambda: asked.sentinel_failover("cmb") is not False, "a replica fit to promote")
            wait_until(lambda: asked.sentinel_master("cmb")["port"] == port_of(replica), "the switch")

        yield Trouble(f"redis+sentinel://127.0.0.1:{port_of(sentinel)}/cmb", happen)


@contextmanager
def cluster_failover(keys: Sequence[bytes] = ()) -> Iterator[Trouble]:
    """The primary that is killed is also the only node that the farm string names."""
    with redis_cluster(replicas=1, config="cluster-node-timeout 1500") as nodes:
        survivors = [client_of(node) for node in nodes[1:]]

        def happen() -> None:
            nodes[0].kill()
            wait_until(lambda: survivors[-1].info("replication")["role"] == "master", "the election")
            wait_until(lambda: all(one.cluster("info")["cluster_state"] == "ok" for one in survivors), "the Cluster")

        yield Trouble(_seed(nodes[0]), happen)


@contextmanager
def resharding(keys: Sequence[bytes]) -> Iterator[Trouble]:
    """The slots of these keys all start to move, their sets go over one at a time, and only then do the moves end."""
    with redis_cluster(primaries=2) as nodes:
        source, target = map(client_of, nodes)

        def happen() -> None:
            slots = {source.execute_command("CLUSTER KEYSLOT", b"{:%s}" % key) for key in keys} & set(range(8192))
            for slot in slots:
                begin_move(source, target, slot)
            for slot in slots:
                while move_one_set(source, port_of(nodes[1]), slot):
                    pass
            for slot in slots:
                end_move(source, target, slot)

        yield Trouble(_seed(nodes[0]), happen)


def begin_move(source: Any, target: Any, slot: int) -> None:
    target.execute_command("CLUSTER SETSLOT", slot, "IMPORTING", source.execute_command("CLUSTER MYID"))
    source.execute_command("CLUSTER SETSLOT", slot, "MIGRATING", target.execute_command("CLUSTER MYID"))


def move_one_set(source: Any, port: int, slot: int) -> bool:
    if names := source.execute_command("CLUSTER GETKEYSINSLOT", slot, 1):
        source.migrate("127.0.0.1", port, names, 0, 30_000)
    return bool(names)


def end_move(source: Any, target: Any, slot: int) -> None:
    for node in (target, source):
        node.execute_command("CLUSTER SETSLOT", slot, "NODE", target.execute_command("CLUSTER MYID"))


def read_afresh(farm: str, keys: list[bytes]) -> dict[tuple[bytes, bytes], float]:
    """What a client that starts now would see."""
    store = Store(farm)
    try:
        return {(key, member): score for page in store.select(keys, limit=100_000) for key, member, score in page}
    finally:
        store.close()


def _seed(node: Server) -> str:
    return f"redis+cluster://127.0.0.1:{port_of(node)}"
