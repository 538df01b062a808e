"""What the Python API does. `Store` offers each of these twice: blocking, and for `await`."""

import operator
import secrets
from collections.abc import Iterable

from crdt.errors import InvalidInput
from crdt.farm import lookups, repairs, selects, writes
from crdt.farm.clusters import LIVE, TOMBSTONES
from crdt.farm.pages import MERGED
from crdt.farm.session import Session
from crdt.records import Cursor, Entry, Record, Text, to_bytes, to_score

_TUPLES_PER_ROUND = 10_000
_BYTES_PER_ROUND = 8 * 2**20


async def insert(session: Session, tuples: Iterable[tuple[Text, Text, float]]) -> None:
    """Adds each (key, member, score), unless the member has a higher score or a tombstone at least as high."""
    for entries in _rounds(tuples):
        await writes.write(session, LIVE, entries)


async def delete(session: Session, tuples: Iterable[tuple[Text, Text, float]]) -> None:
    """Leaves a tombstone for each (key, member, score), unless the member has a higher score."""
    for entries in _rounds(tuples):
        await writes.write(session, TOMBSTONES, entries)


async def select(
    session: Session,
    keys: Iterable[Text],
    *,
    limit: int = 10,
    offset: int = 0,
    start: Cursor | None = None,
    stop: Cursor | None = None,
    backwards: bool = False,
) -> list[list[Record]]:
    """A page for each key, highest score first, strictly between the cursors. `backwards` takes it from the low end."""
    wanted = _keys(keys)
    pages = await selects.select(session, wanted, selects.Query(limit, offset, start, stop, False, backwards))
    return [_records(pages[key]) for key in wanted]


async def select_merged(
    session: Session,
    keys: Iterable[Text],
    *,
    limit: int = 10,
    offset: int = 0,
    start: Cursor | None = None,
    stop: Cursor | None = None,
    backwards: bool = False,
) -> list[Record]:
    """One page across all the keys."""
    pages = await selects.select(session, _keys(keys), selects.Query(limit, offset, start, stop, True, backwards))
    return _records(pages[MERGED])


async def score(session: Session, elements: Iterable[tuple[Text, Text]]) -> list[float | None]:
    """The score of each (key, member), or None if it is absent or deleted. Reads a quorum."""
    wanted = [(to_bytes(key), to_bytes(member)) for key, member in elements]
    winners = await repairs.settle(session, dict.fromkeys(wanted), session.config.reads_needed)
    return [state.score if (state := winners[element]) and not state.deleted else None for element in wanted]


async def count(session: Session, keys: Iterable[Text]) -> list[int]:
    """The number of live members of each key. Reads one replica, which may be behind."""
    wanted = _keys(keys)
    sizes = await lookups.count(session, list(dict.fromkeys(wanted)))
    return [sizes[key] for key in wanted]


async def nth(session: Session, places: Iterable[tuple[Text, int]]) -> list[Record | None]:
    """For each (key, n), the record at offset n, or None past the end. Reads the same replica as `count`."""
    wanted = [(to_bytes(key), operator.index(rank)) for key, rank in places]
    if not all(0 <= rank < 2**63 for _, rank in wanted):
        raise InvalidInput("A rank must be from 0 to 2**63 - 1.")
    return await _pick(session, list(wanted), fractions=False)


async def random(session: Session, keys: Iterable[Text]) -> list[Record | None]:
    """A uniformly random record of each key, or None if it is empty. Reads one replica."""
    return await _pick(session, [(key, secrets.randbits(53) / 2**53) for key in _keys(keys)], fractions=True)


async def drop(session: Session, keys: Iterable[Text]) -> None:
    """Forgets keys, tombstones included. Needs every cluster. Meant for keys that nothing writes any more."""
    await writes.drop(session, _keys(keys))


def _rounds(tuples: Iterable[tuple[Text, Text, float]]) -> list[list[Entry]]:
    rounds: list[list[Entry]] = [[]]
    size = 0
    for key, member, number in tuples:
        if size > _BYTES_PER_ROUND or len(rounds[-1]) == _TUPLES_PER_ROUND:
            rounds.append([])
            size = 0
        entry = to_score(number), to_bytes(member), to_bytes(key)
        rounds[-1].append(entry)
        size += len(entry[1]) + 2 * len(entry[2])
    return rounds


async def _pick(session: Session, places: list[tuple[bytes, float]], *, fractions: bool) -> list[Record | None]:
    found = await lookups.nth(session, places, fractions=fractions)
    return [Record(entry[2], entry[1], entry[0]) if (entry := found.get(place)) else None for place in places]


def _keys(keys: Iterable[Text]) -> list[bytes]:
    if isinstance(keys, str | bytes):
        raise InvalidInput("Expected a list of keys, not a single key.")
    return [to_bytes(key) for key in keys]


def _records(entries: list[Entry]) -> list[Record]:
    new = tuple.__new__  # half the time of Record(...)
    return [new(Record, (key, member, number)) for number, member, key in entries]
