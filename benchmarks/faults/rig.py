"""`cmb serve` on PostgreSQL and Redis, and the ways to break them.

A fault lasts for the length of its `with`. Then it does what systemd would, starting a dead server again, and no more.
"""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import django
import httpx
import psutil
from redis.crc import key_slot

from benchmarks.replicated import SLOTS, client_of, is_following, redis_cluster
from benchmarks.servers import Server, free_port, kill_family, postgres_node, redis_node, wait_until

Action = Callable[[], None]


class Rig:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.postgres = stack.enter_context(postgres_node())
        self.redis = stack.enter_context(redis_node(config="appendonly yes"))
        for name in ("CACHE_URL", "CRDT_FARM"):
            os.environ.pop(name, None)
        folder, port = stack.enter_context(tempfile.TemporaryDirectory()), free_port()
        os.environ.update(DJANGO_SETTINGS_MODULE="cmb.settings", CMB_DATA_DIR=folder, CMB_LOG_FORMAT="text")
        os.environ.update(DATABASE_URL=self.postgres.url, REDIS_URL=self.redis.url)
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "cmb", "serve", "--port", str(port), "--workers", "2"]
        self.service = Server(command, self.url, self.is_consistent, Path.cwd())
        stack.callback(self.service.stop)

    def is_consistent(self) -> bool:
        return httpx.get(f"{self.url}/readyz?all", trust_env=False).is_success

    def move_to_cluster(self) -> list[Server]:
        nodes = self._stack.enter_context(redis_cluster(replicas=3, config="cluster-node-timeout 2000"))
        self.service.stop()
        os.environ["REDIS_URL"] = "redis+cluster://" + ",".join(node.url.removeprefix("redis://") for node in nodes)
        self.service.start()
        self._stack.callback(self.service.stop)  # Before its Cluster stops.
        return nodes

    def processes(self) -> list[psutil.Process]:
        leader = psutil.Process(self.service.process.pid)
        return [leader, *leader.children(recursive=True)]

    def peak_memory(self, seconds: float) -> int:
        """Of all the service's processes, in bytes. Pages that they share count for each."""
        peak, deadline = 0, time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(process.memory_info().rss for process in self.processes()))
            time.sleep(0.1)
        return peak

    def child(self, argument: str) -> int:
        children = psutil.Process(self.service.process.pid).children()
        return int(next(child.pid for child in children if argument in child.cmdline()))


@contextmanager
def running_rig() -> Iterator[Rig]:
    with ExitStack() as stack:
        rig = Rig(stack)
        django.setup()
        yield rig


# Each fault calls `last_write` just before it strikes, after any copy of Redis has been taken.


@contextmanager
def _kill_web_server(rig: Rig, last_write: Action) -> Iterator[None]:
    last_write()
    kill_family(rig.child("cmb.web.server"))
    yield


@contextmanager
def _kill_worker(rig: Rig, last_write: Action) -> Iterator[None]:
    last_write()
    kill_family(rig.child("worker"))
    yield


@contextmanager
def _kill_redis(rig: Rig, last_write: Action) -> Iterator[None]:
    last_write()
    rig.redis.kill()
    yield
    rig.redis.start()


@contextmanager
def _hang_redis(rig: Rig, last_write: Action) -> Iterator[None]:
    last_write()
    rig.redis.process.send_signal(signal.SIGSTOP)
    yield
    rig.redis.process.send_signal(signal.SIGCONT)


@contextmanager
def _kill_postgres(rig: Rig, last_write: Action) -> Iterator[None]:
    last_write()
    rig.postgres.kill()
    yield
    (rig.postgres.folder / "data/postmaster.pid").unlink()  # Its processes may linger unreaped in a container.
    rig.postgres.start()


@contextmanager
def _empty_redis(rig: Rig, last_write: Action) -> Iterator[None]:
    last_write()
    client_of(rig.redis).flushall()
    yield


@contextmanager
def _restore_older_redis(rig: Rig, last_write: Action) -> Iterator[None]:
    client_of(rig.redis).save()
    last_write()
    rig.redis.kill()
    # Without the append-only file, it starts from the snapshot.
    (rig.redis.folder / "redis.conf").write_text('save ""')
    rig.redis.start()
    yield


@contextmanager
def _fill_redis(rig: Rig, last_write: Action) -> Iterator[None]:
    client = client_of(rig.redis)
    client.config_set("maxmemory", client.info("memory")["used_memory"] // 2)
    last_write()
    yield
    client.config_set("maxmemory", 0)


@contextmanager
def _fail_over(rig: Rig, last_write: Action) -> Iterator[None]:
    nodes, holder = rig.move_to_cluster(), key_slot(b"geo") * 3 // SLOTS
    primary, replica = nodes[holder], nodes[3 + holder]  # They hold the geo index, which the last write changes.
    wait_until(lambda: is_following(replica), "the replica")
    # Cut off from its primary, the replica misses the last writes, as one that lags would.
    client_of(replica).config_set("masterauth", "wrong")
    client_of(replica).client_kill_filter(_type="master")
    last_write()
    primary.kill()
    yield


FAULTS: dict[str, Callable[[Rig, Action], AbstractContextManager[None]]] = {
    "kill-web-server": _kill_web_server,
    "kill-worker": _kill_worker,
    "kill-redis": _kill_redis,
    "hang-redis": _hang_redis,
    "kill-postgresql": _kill_postgres,
    "empty-redis": _empty_redis,
    "older-redis": _restore_older_redis,
    "full-redis": _fill_redis,
    "cluster-failover": _fail_over,  # Last, since it leaves the service on the Cluster.
}
# Through any other, every write must succeed.
STOP_WRITES = {"kill-web-server", "kill-postgresql"}
