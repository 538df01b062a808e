"""Who is where. Redis GEO holds the occupied cells, and each cell's people are packed RECORDs.

{geo}v3:people                 hash of id to record, to find what a move must remove; then a checksum of any attributes
{geo}v3:cells:<group>          GEO set of the cells where someone of that group is
{geo}v3:shelf:<group>:<cell>   their records, end to end
{geo}v3:attrs:<group>:<cell>   a layout's tag, then the same people's packed attributes; absent if none are defined
{geo}v3:log:ids, :position     the ids last written, and a count that rises with each from a random start

A group is a gender, and whether its people are prominent (see `activity`), so that those can be searched alone.
"""

import secrets
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from redis import Redis

from cmb.redis.keys import delete_matching
from cmb.redis.scripts import Argument, Call, Script, execute
from matching.people import grid
from matching.people.attributes.packing import NO_LAYOUT, Layout, layout_in
from matching.people.preferences import GENDER_NAMES, TRAITS

# What is stored of a person. A change to it needs a new PREFIX, so that old records are never misread.
# `last_here` is a `day_number`, or LATELY for anyone recent, whose record thus need not change with each visit.
RECORD = np.dtype([*TRAITS.descr, ("last_here", "<i4"), ("prominent", "u1")])
LATELY = 9999_12_31
Records = NDArray[np.void]

VERSION = 3
PREFIX = f"{{geo}}v{VERSION}"
KEYS = "{geo}*"
DIRECTORY = f"{PREFIX}:people"
LOG = [f"{PREFIX}:log:position", f"{PREFIX}:log:ids"]
LOG_LENGTH = 4096
PROMINENT_GROUP = 8  # Added to a gender's bit.
GEO_LATITUDE_LIMIT = 85.0
# GEOSEARCH bounds its circle with a box that fails near the poles and for huge radii. Past these, scan the cells.
SEARCHED_LATITUDE = 80.0
SEARCHED_RADIUS_KM = 1100
FIRST_RING_KM = 2.0
KM_PER_DEGREE = 111.0
MOVES_PER_SCRIPT = 200
MOST_SHELVES_PER_READ = 256

_move = Script(Path(__file__).with_name("geo_move.lua"))
_changes = Script(Path(__file__).with_name("geo_changes.lua"))


class GeoIndex:
    def __init__(self, client: Redis) -> None:
        self.client: Any = client

    def put(self, people: Records) -> None:
        """Add people, or replace what is held of them. They may be joined to their attributes."""
        ordered = people[np.argsort(people["cell"], kind="stable")]  # So that a script touches few shelves.
        records = dict(zip(ordered["id"].tolist(), ordered.view(f"V{people.itemsize}").tolist(), strict=True))
        self._write(records, layout_in(people).tag)

    def remove(self, ids: Iterable[int]) -> None:
        self._write(dict.fromkeys(ids, b""))

    def clear(self) -> None:
        # The directory goes last: it must never list someone whose shelf is gone.
        delete_matching(self.client, f"{PREFIX}:*:*")
        self.client.unlink(DIRECTORY)

    def traits_of(self, ids: Sequence[int]) -> Records:
        """The records of those who are indexed, in the order given and without attributes."""
        return np.frombuffer(b"".join(entry[: RECORD.itemsize] for entry in self._held(ids)), RECORD)

    def holds(self, person: Records) -> bool:
        """Whether this one record, attributes and all, is what was last written of them."""
        return self._held(person["id"].tolist()) == [_entry(person.tobytes(), layout_in(person).tag)]

    def position(self) -> int:
        """For `written_since`."""
        return int(execute(self.client, "GET", LOG[0]) or 0)

    def written_since(self, position: int) -> tuple[int, list[int]] | None:
        """The present position and who was added or changed after the given one, or None if that is too long ago."""
        reply = _changes(self.client, LOG, [position])
        return (reply[0], list(map(int, reply[1]))) if reply else None

    def nearest(
        self, cell: int, radius_km: float, genders: int = 7, *, shuffle: int = 0
    ) -> Iterator[tuple[Records, grid.Floats]]:
        """People within the radius and their gaps, nearest first, in batches that grow. Stop when you have enough.

        People equally far away come in an order that depends on `shuffle`.
        """
        for people, gaps in self.outward(cell, radius_km, genders):
            order = nearest_first(people["id"], gaps, shuffle)
            yield people[order], gaps[order]

    def outward(
        self,
        cell: int,
        radius_km: float,
        genders: int = 7,
        *,
        prominent: bool | None = None,
        layout: Layout = NO_LAYOUT,
    ) -> Iterator[tuple[Records, grid.Floats]]:
        """As `nearest`, but unsorted within each batch, for callers that would rather filter first.

        People come joined to their attributes in the `layout`. `prominent` chooses only those who are, or are not.
        """
        kinds = [PROMINENT_GROUP, 0] if prominent is None else [PROMINENT_GROUP * prominent]
        groups = [bit + kind for bit in GENDER_NAMES if bit & genders for kind in kinds]
        count = 2 * len(kinds)
        for keys, gaps in self._rings(cell, radius_km, groups):
            start = 0
            while start < len(keys):
                end = int(np.searchsorted(gaps, gaps[min(start + count, len(keys)) - 1], side="right"))
                people, sizes = self._read(keys[start:end].tolist(), layout)
                yield people, np.repeat(gaps[start:end], sizes)
                start, count = end, min(count * 3, MOST_SHELVES_PER_READ)

    def _read(self, places: list[list[int]], layout: Layout) -> tuple[Records, list[int]]:
        names = [name(*place) for name in ((_shelf, _attributes) if layout.tag else (_shelf,)) for place in places]
        found = [value or b"" for value in execute(self.client, "MGET", *names)]
        shelves, tag = found[: len(places)], layout.tag.encode()
        sizes = [len(shelf) // RECORD.itemsize for shelf in shelves]
        attributes: list[bytes | memoryview] = []
        for held, size in zip(found[len(places) :], sizes, strict=False):
            due = size * layout.dtype.itemsize
            fits = held.startswith(tag) and len(held) == len(tag) + due
            attributes.append(memoryview(held)[len(tag) :] if fits else bytes(due))
        return layout.joined(np.frombuffer(b"".join(shelves), RECORD), b"".join(attributes)), sizes

    def _rings(self, cell: int, radius_km: float, groups: list[int]) -> Iterator[tuple[NDArray[np.int64], grid.Floats]]:
        """Occupied (group, cell) pairs and their gaps, sorted, in ever wider rings."""
        latitude, longitude = map(float, grid.centre_of(cell))
        ring_km, covered_km, inner_gap = FIRST_RING_KM, -1.0, -1.0
        while covered_km < radius_km:
            covered_km = min(ring_km, radius_km)
            if covered_km <= SEARCHED_RADIUS_KM and abs(latitude) + covered_km / KM_PER_DEGREE < SEARCHED_LATITUDE:
                # Redis's Earth is a little larger than ours; the exact cut is made below.
                area = ("FROMLONLAT", longitude, latitude, "BYRADIUS", covered_km * 1.001 + 0.01, "km")
                found = [execute(self.client, "GEOSEARCH", _cells(one), *area) for one in groups]
            else:
                covered_km = radius_km
                found = [{member for member, _ in self.client.zscan_iter(_cells(one), count=2000)} for one in groups]
            outer_gap = grid.gap_of_km(covered_km)
            if any(found):
                cells = np.array([int(member) for members in found for member in members], dtype=np.int64)
                keys = np.column_stack([np.repeat(groups, [len(members) for members in found]), cells])
                gaps = grid.gap_between(cell, cells)
                order = np.argsort(gaps)
                order = order[(gaps[order] > inner_gap) & (gaps[order] <= outer_gap)]
                yield keys[order], gaps[order]
            elif ring_km == FIRST_RING_KM and not (groups and execute(self.client, "EXISTS", *map(_cells, groups))):
                return  # These groups have nobody anywhere, as before any photos are loaded.
            ring_km, inner_gap = ring_km * (4 if ring_km < 32 else 2), outer_gap

    def _held(self, ids: Sequence[int]) -> list[bytes]:
        chunks = (ids[start : start + 2000] for start in range(0, len(ids), 2000))
        return [record or b"" for chunk in chunks for record in execute(self.client, "HMGET", DIRECTORY, *chunk)]

    def _write(self, records: Mapping[int, bytes], tag: str = "") -> None:
        ids = list(records)
        while ids:
            moves = [(one, old, records[one]) for one, old in zip(ids, self._held(ids), strict=True)]
            moves = [move for move in moves if move[1] != _entry(move[2], tag)]
            batches = (moves[start : start + MOVES_PER_SCRIPT] for start in range(0, len(moves), MOVES_PER_SCRIPT))
            # One script at a time, so that live requests get their turn in between.
            ids = [int(one) for batch in batches for one in _move(self.client, *_move_call(batch, tag))]


def nearest_first(ids: NDArray[Any], gaps: grid.Floats, shuffle: int) -> NDArray[np.intp]:
    """The order by gap, with ties broken by a hash of the id and `shuffle`."""
    mixed = (ids.astype(np.uint64) + np.uint64(shuffle << 32)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.lexsort((mixed, gaps))


def _cells(group: int) -> str:
    return f"{PREFIX}:cells:{group}"


def _shelf(group: int, cell: int) -> str:
    return f"{PREFIX}:shelf:{group}:{cell}"


def _attributes(group: int, cell: int) -> str:
    return f"{PREFIX}:attrs:{group}:{cell}"


def _entry(record: bytes, tag: str) -> bytes:
    """For the directory. A second copy of the attributes would double their memory."""
    own, attributes = record[: RECORD.itemsize], record[RECORD.itemsize :]
    return own + zlib.crc32(tag.encode() + attributes).to_bytes(4) if attributes else own


def _move_call(moves: list[tuple[int, bytes, bytes]], tag: str) -> Call:
    records = [record for _, old, new in moves for record in (old, new) if record]
    people = np.frombuffer(b"".join(record[: RECORD.itemsize] for record in records), RECORD)
    groups = people["gender"] + people["prominent"] * PROMINENT_GROUP
    places = dict(zip(records, zip(groups.tolist(), people["cell"].tolist(), strict=True), strict=True))
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places.values()), 1)}
    latitudes, longitudes = grid.centre_of([cell for _, cell in numbers])
    latitudes = latitudes.clip(-GEO_LATITUDE_LIMIT, GEO_LATITUDE_LIMIT)
    keys = [DIRECTORY, *LOG]
    args: list[Argument] = [RECORD.itemsize, tag, LOG_LENGTH, secrets.randbits(50), len(numbers)]
    for (group, cell), longitude, latitude in zip(numbers, longitudes.tolist(), latitudes.tolist(), strict=True):
        keys += _cells(group), _shelf(group, cell), _attributes(group, cell)
        args += cell, longitude, latitude
    for one, old, new in moves:
        args += one, old, numbers[places[old]] if old else 0
        args += _entry(new, tag), numbers[places[new]] if new else 0, new[RECORD.itemsize :]
    return keys, args
