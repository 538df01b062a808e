"""Lets a restore and a running service see each other, across machines, by a key in Redis that each keeps renewing."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError
from redis.exceptions import RedisClusterException

from cmb.redis.client import get_bulk_client

SERVICE, RESTORE = "presence:service", "presence:restore"
RENEWAL_SECONDS, LIFE_SECONDS = 2, 6


def announce(key: str, until: threading.Event | None = None) -> threading.Thread:
    """Keep the key alive until the event, or else for as long as this process lives."""
    ended = until or threading.Event()

    def renew() -> None:
        while not ended.is_set():
            with suppress(RedisError, RedisClusterException):
                get_bulk_client().set(key, f"{socket.gethostname()} {time.time_ns()}", ex=LIFE_SECONDS)
            ended.wait(RENEWAL_SECONDS)

    thread = threading.Thread(name="presence", target=renew, daemon=True)
    thread.start()
    return thread


@contextmanager
def announced(key: str) -> Iterator[None]:
    ended = threading.Event()
    thread = announce(key, ended)
    try:
        yield
    finally:
        ended.set()
        thread.join()
        get_bulk_client().delete(key)


def host_of(key: str) -> str | None:
    """A machine that is renewing the key. It waits a few seconds to tell that from what a dead process left."""
    first = found = get_bulk_client().get(key)
    while found and found == first:
        time.sleep(0.1)
        found = get_bulk_client().get(key)
    return found.decode().rpartition(" ")[0] if isinstance(found, bytes) else None
