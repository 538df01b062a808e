"""The Python API."""

import operator
import os
import secrets
import weakref
from collections.abc import Callable, Coroutine, Iterable
from time import monotonic
from typing import Any, Concatenate, ParamSpec, TypeVar

from crdt.config import Config
from crdt.errors import CrdtError, InvalidInput
from crdt.farm import lookups, repairs, selects, writes
from crdt.farm.clusters import LIVE, TOMBSTONES
from crdt.farm.pages import MERGED
from crdt.farm.session import Farm, Session
from crdt.metrics import Metrics
from crdt.records import Cursor, Entry, Record, Text, to_bytes, to_score
from crdt.wire.reactors import BlockingLoop

P = ParamSpec("P")
T = TypeVar("T")

_TUPLES_PER_ROUND = 10_000
_BYTES_PER_ROUND = 8 * 2**20
_SECONDS_TO_CLOSE = 0.5  # for clusters beyond the quorum to catch up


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

    def close(self) -> None:
        deadline = monotonic() + _SECONDS_TO_CLOSE
        while self.pid == os.getpid() and any(link.busy for link in self.session.links.values()):
            if (left := deadline - monotonic()) <= 0:
                break
            self.loop.turn(left)
        self.session.close()


class Store:
    """Sets of members, each with a score. The highest score wins, and a delete wins a tie.

    Every method takes a batch, and answers in the batch's order. Keys and members go in as text or bytes, and come
    back as bytes. Methods raise `InvalidInput` before doing anything, or `Unavailable` if too few clusters answer.
    """

    def __init__(self, config: Config | str, metrics: Metrics | None = None) -> None:
        self.config = Config(config) if isinstance(config, str) else config
        self.metrics = metrics or Metrics()
        self._farm = Farm(self.config, self.metrics)
        self._idle: list[_Connections] = []
        weakref.finalize(self, _close_all, self._idle)

    def insert(self, tuples: Iterable[tuple[Text, Text, float]]) -> None:
        """Adds each (key, member, score), unless the member has a higher score or a tombstone at least as high."""
        self._write(LIVE, tuples)

    def delete(self, tuples: Iterable[tuple[Text, Text, float]]) -> None:
        """Leaves a tombstone for each (key, member, score), unless the member has a higher score."""
        self._write(TOMBSTONES, tuples)

    def select(
        self,
        keys: Iterable[Text],
        *,
        limit: int = 10,
        offset: int = 0,
        start: Cursor | None = None,
        stop: Cursor | None = None,
    ) -> list[list[Record]]:
        """A page for each key, highest score first, strictly between the cursors."""
        wanted = _keys(keys)
        pages = self.run(selects.select, wanted, limit=limit, offset=offset, start=start, stop=stop)
        return [_records(pages[key]) for key in wanted]

    def select_merged(
        self,
        keys: Iterable[Text],
        *,
        limit: int = 10,
        offset: int = 0,
        start: Cursor | None = None,
        stop: Cursor | None = None,
    ) -> list[Record]:
        """One page across all the keys."""
        pages = self.run(selects.select, _keys(keys), limit=limit, offset=offset, start=start, stop=stop, merged=True)
        return _records(pages[MERGED])

    def score(self, elements: Iterable[tuple[Text, Text]]) -> list[float | None]:
        """The score of each (key, member), or None if it is absent or deleted. Reads a quorum."""
        wanted = [(to_bytes(key), to_bytes(member)) for key, member in elements]
        winners = self.run(repairs.settle, dict.fromkeys(wanted), self.config.reads_needed)
        return [state.score if (state := winners[element]) and not state.deleted else None for element in wanted]

    def count(self, keys: Iterable[Text]) -> list[int]:
        """The number of live members of each key. Reads one replica, which may be behind."""
        wanted = _keys(keys)
        sizes = self.run(lookups.count, list(dict.fromkeys(wanted)))
        return [sizes[key] for key in wanted]

    def nth(self, places: Iterable[tuple[Text, int]]) -> list[Record | None]:
        """For each (key, n), the record at offset n, or None past the end. Reads the same replica as `count`."""
        wanted = [(to_bytes(key), operator.index(rank)) for key, rank in places]
        if not all(0 <= rank < 2**63 for _, rank in wanted):
            raise InvalidInput("A rank must be from 0 to 2**63 - 1.")
        return self._pick(list(wanted), fractions=False)

    def random(self, keys: Iterable[Text]) -> list[Record | None]:
        """A uniformly random record of each key, or None if it is empty. Reads one replica."""
        return self._pick([(key, secrets.randbits(53) / 2**53) for key in _keys(keys)], fractions=True)

    def drop(self, keys: Iterable[Text]) -> None:
        """Forgets keys, tombstones included. Needs every cluster. Meant for keys that nothing writes any more."""
        self.run(writes.drop, _keys(keys))

    def close(self) -> None:
        """Closes the connections. A later call opens new ones."""
        _close_all(self._idle)

    def run(
        self, operation: Callable[Concatenate[Session, P], Coroutine[Any, Any, T]], *args: P.args, **kwargs: P.kwargs
    ) -> T:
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

    def _write(self, sign: bytes, tuples: Iterable[tuple[Text, Text, float]]) -> None:
        rounds: list[list[Entry]] = [[]]
        size = 0
        for key, member, score in tuples:
            if size > _BYTES_PER_ROUND or len(rounds[-1]) == _TUPLES_PER_ROUND:
                rounds.append([])
                size = 0
            entry = to_score(score), to_bytes(member), to_bytes(key)
            rounds[-1].append(entry)
            size += len(entry[1]) + 2 * len(entry[2])
        for entries in rounds:
            self.run(writes.write, sign, entries)

    def _pick(self, places: list[tuple[bytes, float]], *, fractions: bool) -> list[Record | None]:
        found = self.run(lookups.nth, places, fractions=fractions)
        return [Record(entry[2], entry[1], entry[0]) if (entry := found.get(place)) else None for place in places]


def _keys(keys: Iterable[Text]) -> list[bytes]:
    if isinstance(keys, str | bytes):
        raise InvalidInput("Expected a list of keys, not a single key.")
    return [to_bytes(key) for key in keys]


def _records(entries: list[Entry]) -> list[Record]:
    new = tuple.__new__  # half the time of Record(...)
    return [new(Record, (key, member, score)) for score, member, key in entries]


def _close_all(idle: list[_Connections]) -> None:
    while idle:
        idle.pop().close()
