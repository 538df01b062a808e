"""Requests that are likely to be slow together take turns, so that they cannot have every thread."""

import asyncio
from collections.abc import Hashable

from cmb.errors import OverloadedError

LONGEST_WAIT_SECONDS = 5


class Lanes:
    """In each lane `width` requests run at once, and `length` more may wait."""

    def __init__(self, *, width: int, length: int) -> None:
        self.width, self.length = width, length
        self._entered: dict[Hashable, int] = {}
        self._turns: dict[Hashable, asyncio.Semaphore] = {}  # For those who came to a full lane.

    async def enter(self, lane: Hashable) -> None:
        """Wait for a turn, which must be given back with `leave`."""
        ahead = self._entered.get(lane, 0)
        if ahead >= self.width + self.length:
            raise OverloadedError
        self._entered[lane] = ahead + 1
        if lane not in self._turns:
            if ahead < self.width:
                return
            self._turns[lane] = asyncio.Semaphore(0)
        try:
            async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                await self._turns[lane].acquire()
        except TimeoutError:
            self._forget(lane)
            raise OverloadedError from None
        except asyncio.CancelledError:
            self._forget(lane)
            raise

    def leave(self, lane: Hashable) -> None:
        if turns := self._turns.get(lane):
            turns.release()
        self._forget(lane)

    def _forget(self, lane: Hashable) -> None:
        if left := self._entered.pop(lane) - 1:
            self._entered[lane] = left
        else:
            self._turns.pop(lane, None)
