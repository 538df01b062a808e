"""Runs a function over chunks on two threads, so that Python prepares one while a server works on the other."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Barrier
from typing import TypeVar

from django.db import connection, connections

WORKERS = 2

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


def database_takes_two_writers() -> bool:
    # Another thread would be outside the caller's transaction.
    return connection.vendor != "sqlite" and not connection.in_atomic_block


def map_in_threads[Chunk, Result](function: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Iterator[Result]:
    """Like `Executor.map`, but it reads only one chunk ahead."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(WORKERS) as pool:
        try:
            for chunk in chunks:
                pending.append(pool.submit(function, chunk))
                if len(pending) > WORKERS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            everyone = Barrier(WORKERS)
            for _ in range(WORKERS):
                pool.submit(_disconnect, everyone)


def _disconnect(everyone: Barrier) -> None:
    everyone.wait()  # So that each thread gets one of these calls.
    connections.close_all()
