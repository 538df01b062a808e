"""A private Redis Cluster, and a private primary and replica under Sentinels, for benchmarks and tests."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

from benchmarks.servers import Server, free_port, redis_node, wait_until
from cmb.redis.client import connect

SLOTS = 16_384
PLAIN = "redis://127.0.0.1:{port}"
_REPLICATE_AT_ONCE = "repl-diskless-sync-delay 0\nrepl-ping-replica-period 1\n"


def client_of(server: Server) -> Any:
    return connect(server.url, timeout=30)


def port_of(server: Server) -> int:
    return urlsplit(server.url).port or 0


def is_following(replica: Server) -> bool:
    replication = client_of(replica).info("replication")
    return replication.get("master_link_status") == "up" and bool(replication["slave_repl_offset"])


@contextmanager
def redis_cluster(
    *, primaries: int = 3, replicas: int = 0, spares: int = 0, port: int = 0, url: str = PLAIN, config: str = ""
) -> Iterator[list[Server]]:
    """Yields the primaries, then a replica of each of the first `replicas` of them, then nodes without slots."""
    with ExitStack() as stack:
        nodes: list[Server] = []
        for number in range(primaries + replicas + spares):
            bus = free_port()
            clustered = f"{_REPLICATE_AT_ONCE}cluster-enabled yes\ncluster-port {bus}\n{config}"
            node = stack.enter_context(redis_node(port=0 if nodes else port, url=url, config=clustered))
            client_of(node).execute_command("CLUSTER SET-CONFIG-EPOCH", number + 1)
            if number < primaries:
                first, last = SLOTS * number // primaries, SLOTS * (number + 1) // primaries - 1
                client_of(node).execute_command("CLUSTER ADDSLOTSRANGE", first, last)
            for earlier in nodes:
                client_of(earlier).execute_command("CLUSTER MEET", "127.0.0.1", port_of(node), bus)
            nodes.append(node)
        clients = [client_of(node) for node in nodes]

        def views() -> list[list[Any]]:
            return [list(client.execute_command("CLUSTER NODES").values()) for client in clients]

        wait_until(lambda: all(client.cluster("info")["cluster_state"] == "ok" for client in clients), "the Cluster")
        for primary, replica in zip(clients, clients[primaries : primaries + replicas], strict=False):
            replica.execute_command("CLUSTER REPLICATE", primary.execute_command("CLUSTER MYID"))
        wait_until(lambda: all(map(is_following, nodes[primaries : primaries + replicas])), "the replicas")
        wait_until(lambda: all(sum("slave" in one["flags"] for one in view) == replicas for view in views()), "gossip")
        yield nodes


@contextmanager
def redis_sentinels(
    *, url: str = PLAIN, config: str = "", watching: str = ""
) -> Iterator[tuple[Server, Server, Server]]:
    """Yields a Sentinel that watches the service `cmb`, its primary and its replica. `config` is for all three."""
    with redis_node(url=url, config=_REPLICATE_AT_ONCE + config) as primary:
        following = f"{_REPLICATE_AT_ONCE}{config}\nreplicaof 127.0.0.1 {port_of(primary)}"
        with redis_node(url=url, config=following) as replica:
            wait_until(lambda: is_following(replica), "the replica")
            monitor = f"sentinel monitor cmb 127.0.0.1 {port_of(primary)} 1\nsentinel down-after-milliseconds cmb 2000"
            with redis_node("--sentinel", url=url, config=f"{config}\n{monitor}\n{watching}") as sentinel:
                asked = client_of(sentinel)
                wait_until(lambda: any(one["slave-repl-offset"] for one in asked.sentinel_slaves("cmb")), "Sentinel")
                yield sentinel, primary, replica
