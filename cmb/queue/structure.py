"""A priority queue on Redis with one waiting copy and one live lease per item. `lua/library.lua` lists its keys."""

import math
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from redis import Redis

from cmb.redis.scripts import Script

WAKE_CHANNEL = "queue:wake"
# Items per script call: Lua's unpack has a limit, and a long script blocks every other client.
MAX_BATCH = 200
MAX_ITEM_LENGTH = 65_536

_KEYS = ("main", "since", "scheduled", "ranks", "retry", "leases", "attempts", "backlog", "dead", "errors", "state")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Lua counts microseconds exactly until the year 2255.
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)
_LONGEST_DELAY = timedelta(days=36_500)

_LUA = Path(__file__).with_name("lua")
SCRIPTS = {"enqueue": Script(_LUA / "library.lua", _LUA / "enqueue.lua")} | {
    name: Script(_LUA / "when_full.lua", _LUA / "library.lua", _LUA / f"{name}.lua")
    for name in ("tick", "checkout", "remove", "renew", "release", "bury", "settle_dead", "count")
}

T = TypeVar("T")


class Lease(NamedTuple):
    token: str
    items: list[str]
    attempt: int
    durable: bool
    """Whether any item of this queue has been enqueued as durable."""
    microseconds: int

    @property
    def taken_at(self) -> datetime:
        return _moment(self.microseconds)

    def of(self, items: list[str]) -> Lease:
        """The same lease on some of its items."""
        return self._replace(items=items)


class Idle(NamedTuple):
    seconds: float
    """Until the next scheduled item, retry or end of a lease; infinite if there is none."""


@dataclass(frozen=True)
class Counts:
    due: int = 0
    scheduled: int = 0
    leased: int = 0
    retrying: int = 0
    dead: int = 0
    oldest_wait: timedelta = timedelta(0)

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.due + other.due,
            self.scheduled + other.scheduled,
            self.leased + other.leased,
            self.retrying + other.retrying,
            self.dead + other.dead,
            max(self.oldest_wait, other.oldest_wait),
        )


class DeadLetter(NamedTuple):
    item: str
    died_at: datetime
    traceback: str


class PriorityQueue:
    """Items are text, and a larger priority is more urgent. Every method may raise a `redis.RedisError`."""

    def __init__(self, client: Redis, name: str) -> None:
        self.client = client
        self._prefix = f"queue:{{{name}}}:"
        self._keys = [self._prefix + key for key in _KEYS]

    @property
    def wake_message(self) -> bytes:
        """What `WAKE_CHANNEL` carries when this queue has news for a sleeping worker."""
        return self._key("main").encode()

    def enqueue(
        self,
        priorities: Mapping[str, float],
        *,
        at: datetime | None = None,
        delay: timedelta | None = None,
        durable: bool = False,
    ) -> None:
        """Add items. Of an item and its waiting twin, the more urgent priority and the earlier time win."""
        check_entries(priorities, at, delay)
        timing = ["" if at is None else max(0, (at - _EPOCH) // _MICROSECOND), _microseconds(delay), int(durable)]
        for chunk in chunks(priorities.items()):
            arguments = timing.copy()
            for item, priority in chunk:
                arguments += (repr(0.0 - float(priority)), item)
            self._run("enqueue", arguments)

    def tick(self, item: str, period: timedelta, offset: timedelta) -> float:
        """Enqueue the item unless that was done in this period. Return the seconds until the next period."""
        return float(self._run("tick", [item, _microseconds(period), _microseconds(offset)]) / 1e6)

    def checkout(self, *, limit: int, lease: timedelta, attempts: int, finished: Lease | None = None) -> Lease | Idle:
        """Lease one due retry, else up to `limit` of the most urgent due items.

        `finished` is removed first, which saves a busy worker every second round trip.
        """
        token = secrets.token_hex(8)
        arguments = [token, min(limit, MAX_BATCH), _microseconds(lease), attempts]
        removal = [finished.token, *finished.items] if finished else []
        while (reply := self._run("checkout", arguments + removal)) == 0:
            removal = []
        if isinstance(reply, int):
            return Idle(math.inf if reply < 0 else reply / 1e6)
        now, attempt, durable, items = reply
        return Lease(token, [item.decode() for item in items], attempt, bool(durable), now)

    # These four act only on the items that are still held under the lease, and return their number.

    def remove(self, lease: Lease) -> int:
        """Finish the items, and move their backlog entries to the main queue."""
        return int(self._run("remove", [lease.token, *lease.items]))

    def renew(self, lease: Lease, length: timedelta) -> int:
        return int(self._run("renew", [lease.token, _microseconds(length), *lease.items]))

    def release(self, lease: Lease, backoff: timedelta, *, counted: bool = True) -> int:
        """Give the items back, to be tried again after `backoff`."""
        attempts = lease.attempt if counted else lease.attempt - 1
        return int(self._run("release", [lease.token, _microseconds(backoff), attempts, *lease.items]))

    def bury(self, lease: Lease, traceback: str) -> int:
        return int(self._run("bury", [lease.token, traceback.encode(errors="backslashreplace"), *lease.items]))

    def counts(self) -> Counts:
        due, scheduled, leased, retrying, dead, oldest_wait = self._run("count", [])
        return Counts(due, scheduled, leased, retrying, dead, oldest_wait * _MICROSECOND)

    def under_way(self, items: Sequence[str]) -> set[str]:
        """Those of the items that are due, held or backing off."""
        # In the order in which an item moves, so that one being checked out meanwhile is not missed.
        return {*self._times("since", items), *self._times("retry", items)}

    def deaths(self, items: Sequence[str]) -> dict[str, datetime]:
        """When each dead one of the items died."""
        return self._times("dead", items)

    def dead_letters(self, start: int = 0, count: int = MAX_BATCH) -> list[DeadLetter]:
        """Newest first. Only the newest thousand keep their traceback."""
        found: Any = self.client.zrevrange(self._key("dead"), start, start + count - 1, withscores=True)
        if not found:
            return []
        tracebacks: Any = self.client.hmget(self._key("errors"), [item for item, _ in found])
        return [
            DeadLetter(item.decode(), _moment(died), (traceback or b"").decode())
            for (item, died), traceback in zip(found, tracebacks, strict=True)
        ]

    def retry_dead(self, items: Iterable[str]) -> int:
        return sum(self._run("settle_dead", ["retry", *chunk]) for chunk in chunks(dict.fromkeys(items)))

    def discard_dead(self, items: Iterable[str]) -> int:
        return sum(self._run("settle_dead", ["discard", *chunk]) for chunk in chunks(dict.fromkeys(items)))

    def _times(self, key: str, items: Sequence[str]) -> dict[str, datetime]:
        scores: Any = self.client.zmscore(self._key(key), list(items)) if items else []
        return {item: _moment(score) for item, score in zip(items, scores, strict=True) if score is not None}

    def _key(self, name: str) -> str:
        return self._prefix + name

    def _run(self, script: str, arguments: Sequence[Any]) -> Any:
        return SCRIPTS[script](self.client, self._keys, arguments)


def check_entries(priorities: Mapping[str, float], at: datetime | None, delay: timedelta | None) -> None:
    """Refuse what cannot be enqueued, before any of it is."""
    if at is not None and delay is not None:
        raise ValueError("Give `at` or `delay`, not both.")
    if at is not None and at.utcoffset() is None:
        raise ValueError(f"`at` needs a time zone: {at}.")
    if (at is not None and at > _LATEST) or (delay is not None and delay > _LONGEST_DELAY):
        raise ValueError(f"Too far in the future to schedule: {at or delay}.")
    for item, priority in priorities.items():
        if not isinstance(item, str):
            raise TypeError(f"An item is text, not {type(item).__name__}: {item!r}.")
        if len(item) > MAX_ITEM_LENGTH:
            raise ValueError(f"An item has at most {MAX_ITEM_LENGTH} characters, not {len(item)}.")
        if not math.isfinite(priority):
            raise ValueError(f"A priority is a finite number, not {priority}.")


def chunks[T](values: Iterable[T]) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, MAX_BATCH)):
        yield chunk


def _microseconds(duration: timedelta | None) -> int:
    return max(0, duration // _MICROSECOND) if duration else 0


def _moment(microseconds: float) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)
