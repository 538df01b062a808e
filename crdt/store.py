"""The Python API."""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine
from functools import wraps
from time import monotonic
from typing import Any, Concatenate

from crdt import operations
from crdt.config import Config
from crdt.errors import CrdtError
from crdt.farm.session import Farm, Session
from crdt.metrics import Metrics
from crdt.wire.reactors import BlockingLoop

type Operation[**P, T] = Callable[Concatenate[Session, P], Coroutine[Any, Any, T]]

_SECONDS_TO_CLOSE = 0.5  # for clusters beyond the quorum to catch up
_SECONDS_FOR_STEPS = 0.1  # for a write to a migrating slot, which is best not left half done


class _Connections:
    """A session with a loop of its own, used by one thread at a time."""

    def __init__(self, farm: Farm) -> None:
        self.loop = BlockingLoop()
        self.session = Session(farm, self.loop)
        self.pid = os.getpid()

    def finish_sending(self) -> None:
        """Nothing moves between calls, so hand what is left to the kernel now. Replies can wait."""
        self.loop.run_ready()
        for link in list(self.session.links.values()):
            while (until := link.worth_turning_until) and (left := until - monotonic()) > 0:
                self.loop.turn(left)
        deadline = monotonic() + _SECONDS_FOR_STEPS
        while self.session.tasks and (left := deadline - monotonic()) > 0:
            self.loop.turn(left)

    def close(self) -> None:
        if self.pid == os.getpid():
            self.loop.run(self.session.drain(_SECONDS_TO_CLOSE))
        self.session.close()


def _blocking[**P, T](operation: Operation[P, T]) -> Callable[Concatenate[Store, P], T]:
    @wraps(operation, assigned=("__name__", "__doc__"))
    def method(self: Store, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.run(operation, *args, **kwargs)

    return method


def _awaitable[**P, T](operation: Operation[P, T]) -> Callable[Concatenate[Store, P], Coroutine[Any, Any, T]]:
    @wraps(operation, assigned=("__doc__",))
    async def method(self: Store, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await operation(await self._session_of_loop(), *args, **kwargs)

    return method


class Store:
    """Sets of members, each with a score. The highest score wins, and a delete wins a tie.

    Every method takes a batch, and answers in the batch's order. Keys and members go in as text or bytes, and come
    back as bytes. Methods raise `InvalidInput` before doing anything, or `Unavailable` if too few clusters answer.
    Each has a twin for `await`, named with an `a` in front.
    """

    def __init__(self, config: Config | str, metrics: Metrics | None = None) -> None:
        self.config = Config(config) if isinstance(config, str) else config
        self.metrics = metrics or Metrics()
        self._farm = Farm(self.config, self.metrics)
        self._idle: list[_Connections] = []
        self._on_loops: dict[asyncio.AbstractEventLoop, tuple[Session, AsyncGenerator[None]]] = {}
        weakref.finalize(self, _close_all, self._idle)

    insert = _blocking(operations.insert)
    ainsert = _awaitable(operations.insert)
    delete = _blocking(operations.delete)
    adelete = _awaitable(operations.delete)
    select = _blocking(operations.select)
    aselect = _awaitable(operations.select)
    select_merged = _blocking(operations.select_merged)
    aselect_merged = _awaitable(operations.select_merged)
    score = _blocking(operations.score)
    ascore = _awaitable(operations.score)
    count = _blocking(operations.count)
    acount = _awaitable(operations.count)
    nth = _blocking(operations.nth)
    anth = _awaitable(operations.nth)
    random = _blocking(operations.random)
    arandom = _awaitable(operations.random)
    drop = _blocking(operations.drop)
    adrop = _awaitable(operations.drop)

    def close(self) -> None:
        """Closes the connections of the blocking methods. A later call opens new ones."""
        _close_all(self._idle)

    async def aclose(self) -> None:
        """Closes the running event loop's connections, as the end of that loop also does."""
        if opened := self._on_loops.get(asyncio.get_running_loop()):
            await opened[1].aclose()

    def run[**P, T](self, operation: Operation[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs one of the coroutines in `crdt.farm` to its end."""
        connections = self._borrow()
        try:
            result = connections.loop.run(operation(connections.session, *args, **kwargs))
        except CrdtError:
            self._give_back(connections)
            raise
        except BaseException:
            connections.session.close()  # interrupted at an unknown point of the protocol
            raise
        self._give_back(connections)
        return result

    def _borrow(self) -> _Connections:
        while True:
            try:
                connections = self._idle.pop()
            except IndexError:
                return _Connections(self._farm)
            if connections.pid == os.getpid():
                return connections
            connections.close()  # inherited through a fork

    def _give_back(self, connections: _Connections) -> None:
        connections.finish_sending()
        self._idle.append(connections)

    async def _session_of_loop(self) -> Session:
        loop = asyncio.get_running_loop()
        if loop not in self._on_loops:
            for ended in [other for other in list(self._on_loops) if other.is_closed()]:
                self._on_loops.pop(ended, None)
            session = Session(self._farm, loop)
            lifetime = self._close_with_loop(loop, session)
            self._on_loops[loop] = session, lifetime
            await anext(lifetime)
        return self._on_loops[loop][0]

    async def _close_with_loop(self, loop: asyncio.AbstractEventLoop, session: Session) -> AsyncGenerator[None]:
        """A loop has no hook for its end, but it does close its generators. Under WSGI each request has its own."""
        try:
            yield
        finally:
            self._on_loops.pop(loop, None)
            try:
                if not loop.is_closed():
                    await session.drain(_SECONDS_TO_CLOSE)
            finally:
                session.close()


def _close_all(idle: list[_Connections]) -> None:
    while idle:
        idle.pop().close()
