"""Compiling loops, and running them on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

THREADS = min(os.cpu_count() or 1, 8)

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Sums may be reordered, which lets them use SIMD."""
    fastmath = {"reassoc", "contract", "nsz", "arcp"}
    loop = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
    # With no folder to write to, as in a read-only container, each process compiles for itself.
    with suppress(RuntimeError):
        loop.enable_caching()
    return cast(F, loop)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, working only a little ahead of the consumer so that results do not pile up."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
