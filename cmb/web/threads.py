"""The threads that run blocking work for the event loop. Each has its own database connection."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from django.db import Error, close_old_connections, connections

from cmb.errors import OverloadedError
from cmb.web import deadlines

LONGEST_WAIT_SECONDS = 2.0
MOST_WAITING = 2000
# Work that has taken this long is probably waiting for something other than the interpreter.
SLOW_SECONDS = 0.05
SPARE_SECONDS = 10.0
_TICK_SECONDS = 0.01
# If the watch is later than this, the whole process has stood still, and no thread had a chance.
_LONGEST_TICK_SECONDS = 0.25


class Threads:
    """Has `usual` threads, since more would only contend for the interpreter, and adds spare ones up to `most` when
    all are on slow work. Work that waits too long, and is more than `most` threads could take, is refused unrun.
    """

    def __init__(self, *, usual: int, most: int) -> None:
        self.usual, self.most = usual, most
        self._queue: deque[asyncio.Future[Any]] = deque()
        # Each idle thread's bell. The latest is rung first: its connection is open and its statements are prepared.
        self._idle: dict[SimpleQueue[None], None] = {}
        # Whoever pops an entry, a thread or the watch, settles its future.
        self._waiting: dict[asyncio.Future[Any], tuple[Callable[[], Any], float]] = {}
        self._busy_since: dict[threading.Thread, float | None] = {}
        self._watched_from: asyncio.AbstractEventLoop | None = None
        self._spares_until = 0.0
        self._stood_still = 0.0  # Seconds in all. They are not counted as waiting.

    def run[T](self, work: Callable[[], T]) -> asyncio.Future[T]:
        if len(self._waiting) >= MOST_WAITING:
            raise OverloadedError
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._waiting[future] = work, monotonic() - self._stood_still
        self._queue.append(future)
        self._ring()
        while len(self._busy_since) < self.usual:
            self._add_thread(spare=False)
        if self._watched_from is not loop:
            self._watched_from = loop
            loop.call_later(_TICK_SECONDS, self._watch, loop, monotonic())
        return future

    def _ring(self) -> None:
        with suppress(KeyError):
            self._idle.popitem()[0].put(None)

    def _watch(self, loop: asyncio.AbstractEventLoop, last_tick: float) -> None:
        now, threads = monotonic(), self._busy_since.copy().values()
        self._stood_still += max(0, now - last_tick - _LONGEST_TICK_SECONDS)
        room = self.most - sum(since is not None for since in threads)
        for future, (_, since) in self._waiting.copy().items():
            if now - self._stood_still - since < LONGEST_WAIT_SECONDS or len(self._waiting) <= room:
                break
            if self._waiting.pop(future, None):
                _settle(future, None, OverloadedError())
        if not self._waiting:
            self._watched_from = None
            return
        loop.call_later(_TICK_SECONDS, self._watch, loop, now)
        if all(since is not None and now - since > SLOW_SECONDS for since in threads):
            self._spares_until = now + SPARE_SECONDS
            for _ in range(min(len(self._waiting), self.most - len(threads))):
                self._add_thread(spare=True)

    def _add_thread(self, *, spare: bool) -> None:
        thread = threading.Thread(target=self._serve, args=(spare,), name="request", daemon=True)
        self._busy_since[thread] = None
        thread.start()

    def _serve(self, spare: bool) -> None:
        thread, bell = threading.current_thread(), SimpleQueue[None]()
        try:
            while not spare or monotonic() < self._spares_until:
                try:
                    future = self._queue.popleft()
                except IndexError:
                    self._rest(bell, 1 if spare else None)
                else:
                    self._do(thread, future)
        finally:
            del self._busy_since[thread]
            self._ring()  # In case this one has just been rung.
            connections.close_all()

    def _rest(self, bell: SimpleQueue[None], seconds: float | None) -> None:
        self._idle[bell] = None
        if not self._queue:  # Work that came before the bell was hung up has rung nobody.
            with suppress(Empty):
                bell.get(timeout=seconds)
        self._idle.pop(bell, None)

    def _do(self, thread: threading.Thread, future: asyncio.Future[Any]) -> None:
        if not (entry := self._waiting.pop(future, None)) or future.cancelled():
            return
        self._busy_since[thread] = monotonic()
        result = failure = None
        try:
            result = entry[0]()
        except Exception as error:
            failure = error
            with suppress(Error):
                close_old_connections()  # It may have left the connection broken.
        self._busy_since[thread] = None
        with suppress(RuntimeError):  # The loop has closed.
            future.get_loop().call_soon_threadsafe(_settle, future, result, failure)


def _settle(future: asyncio.Future[Any], result: Any, failure: Exception | None) -> None:
    if future.cancelled():
        return
    if failure:
        future.set_exception(failure)
    else:
        future.set_result(result)


REQUEST_THREADS = Threads(usual=4, most=16)


async def in_thread[T](function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a blocking function from the event loop. Raises `OverloadedError` if no thread is free in time."""

    def work() -> T:
        deadlines.start(deadlines.API_SECONDS)
        try:
            return function(*args, **kwargs)
        finally:
            deadlines.stop()

    return await REQUEST_THREADS.run(work)
