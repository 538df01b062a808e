"""The farm's logic is written once, as coroutines. The server runs it on asyncio, the Python API on `BlockingLoop`."""

import heapq
import itertools
import select
import time
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
Callback = Callable[[], object]


class Signal(Protocol):
    def __await__(self) -> Generator[Any, None, Any]: ...
    def done(self) -> bool: ...
    def set_result(self, result: None, /) -> None: ...


def wake(signal: Signal) -> None:
    if not signal.done():
        signal.set_result(None)


class Loop(Protocol):
    """The part of an asyncio event loop that the store uses."""

    def add_reader(self, fd: int, callback: Callback, /) -> object: ...
    def remove_reader(self, fd: int, /) -> object: ...
    def add_writer(self, fd: int, callback: Callback, /) -> object: ...
    def remove_writer(self, fd: int, /) -> object: ...
    def call_soon(self, callback: Callback, /) -> object: ...
    def call_later(self, delay: float, callback: Callback, /) -> object: ...
    def create_future(self) -> Signal: ...
    def create_task(self, coroutine: Coroutine[Any, Any, None], /) -> object: ...


class _Future:
    __slots__ = ("_ready", "_set", "waiter")

    def __init__(self, ready: deque[Callback]) -> None:
        self._ready = ready
        self._set = False
        self.waiter: Callback | None = None

    def __await__(self) -> Generator[_Future]:
        if not self._set:
            yield self

    def done(self) -> bool:
        return self._set

    def set_result(self, result: None, /) -> None:
        self._set = True
        if self.waiter:
            self._ready.append(self.waiter)


class BlockingLoop:
    """An event loop that turns only while its caller waits.

    Entering and leaving an asyncio loop costs more than a round trip to Redis, and is refused inside another one.
    """

    def __init__(self) -> None:
        self._poll = select.poll()
        self._readers: dict[int, Callback] = {}
        self._writers: dict[int, Callback] = {}
        self._ready: deque[Callback] = deque()
        self._timers: list[tuple[float, int, Callback]] = []
        self._order = itertools.count()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        try:
            while True:
                future = coroutine.send(None)
                self.run_ready()
                while not future.done():
                    self.turn(1.0)
        except StopIteration as stop:
            result: T = stop.value
            return result

    def run_ready(self) -> None:
        while self._ready:
            self._ready.popleft()()

    def turn(self, longest: float) -> None:
        timers = self._timers
        if timers:
            longest = min(longest, timers[0][0] - time.monotonic())
        for fd, events in self._poll.poll(max(longest, 0) * 1000):
            if events != select.POLLIN and (writer := self._writers.get(fd)):
                writer()
            if events != select.POLLOUT and (reader := self._readers.get(fd)):
                reader()
        while timers and timers[0][0] <= time.monotonic():
            heapq.heappop(timers)[2]()
        self.run_ready()

    def add_reader(self, fd: int, callback: Callback, /) -> None:
        self._readers[fd] = callback
        self._watch(fd)

    def remove_reader(self, fd: int, /) -> None:
        if self._readers.pop(fd, None):
            self._watch(fd)

    def add_writer(self, fd: int, callback: Callback, /) -> None:
        self._writers[fd] = callback
        self._watch(fd)

    def remove_writer(self, fd: int, /) -> None:
        if self._writers.pop(fd, None):
            self._watch(fd)

    def call_soon(self, callback: Callback, /) -> None:
        self._ready.append(callback)

    def call_later(self, delay: float, callback: Callback, /) -> None:
        heapq.heappush(self._timers, (time.monotonic() + delay, next(self._order), callback))

    def create_future(self) -> _Future:
        return _Future(self._ready)

    def create_task(self, coroutine: Coroutine[Any, Any, None], /) -> None:
        def step() -> None:
            try:
                coroutine.send(None).waiter = step
            except StopIteration:
                return

        self._ready.append(step)

    def _watch(self, fd: int) -> None:
        if events := select.POLLIN * (fd in self._readers) | select.POLLOUT * (fd in self._writers):
            self._poll.register(fd, events)
        else:
            self._poll.unregister(fd)
