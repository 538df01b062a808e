"""Small requests that arrive together share one round to Redis, which costs far more than one more key does."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from crdt.errors import CrdtError
from crdt.farm.session import Session

_MOST_ITEMS = 8  # a request with more is worth a round of its own
_MOST_REQUESTS = 64


class Gatherer[Kind: Hashable, Item, Waiter]:
    """`serve(kind, requests)` answers requests of one kind, or raises having answered none."""

    def __init__(
        self,
        session: Session,
        serve: Callable[[Kind, list[tuple[list[Item], Waiter]]], Awaitable[None]],
        fail: Callable[[Waiter, Exception], Any],
    ) -> None:
        self._session = session
        self._serve = serve
        self._fail = fail
        self._open: dict[Kind, list[tuple[list[Item], Waiter]]] = {}

    def add(self, kind: Kind, items: list[Item], waiter: Waiter, *, alone: bool = False) -> None:
        """Nothing waits for company: a group closes in the loop's next turn."""
        if alone or not 0 < len(items) <= _MOST_ITEMS:
            self._session.spawn(self._run(kind, [(items, waiter)]))
        elif (group := self._open.get(kind)) and len(group) < _MOST_REQUESTS:
            group.append((items, waiter))
        else:
            group = self._open[kind] = [(items, waiter)]
            self._session.spawn(self._run(kind, group))

    async def _run(self, kind: Kind, group: list[tuple[list[Item], Waiter]]) -> None:
        if self._open.get(kind) is group:
            del self._open[kind]
        try:
            await self._serve(kind, group)
        except Exception as error:
            # One request's key may be on a shard that is down, which is no reason to refuse the others.
            retry = len(group) > 1 and isinstance(error, CrdtError)
            for items, waiter in group:
                if retry:
                    self.add(kind, items, waiter, alone=True)
                else:
                    self._fail(waiter, error)
