"""Who is where. Redis GEO holds the occupied cells, and each cell's people are packed RECORDs.

geo{<shard>}v4:people                 hash of id to record and a checksum of any attributes: what a move must remove
geo{<shard>}v4:cells:<group>          GEO set of the cells where someone of that group is
geo{<shard>}v4:shelf:<group>:<cell>   their records, end to end
geo{<shard>}v4:attrs:<group>:<cell>   a layout's tag, then the same people's packed attributes, if any are defined
geo{<shard>}v4:log:ids, :position     the ids last written, and a count that rises with each from a random start

A group is a gender, and whether its people are prominent (see `activity`), so that those can be searched alone.

A shard is a whole index of some of the cells, which one script changes atomically. A single Redis has one shard.
On a Cluster, neighbouring cells are in different shards, so that even one city is spread evenly.
"""

import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched, chain, compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from redis import Redis, RedisError

from cmb.redis.keys import delete_matching
from cmb.redis.scripts import Argument, Call, Script, execute
from cmb.redis.shards import TAGS, command, gather, is_cluster, scatter, script_call
from matching.people import grid
from matching.people.attributes.packing import NO_LAYOUT, Layout, layout_in
from matching.people.preferences import GENDER_NAMES, TRAITS

# What is stored of a person. A change to it needs a new VERSION, so that old records are never misread.
# `last_here` is a `day_number`, or LATELY for anyone recent, whose record thus need not change with each visit.
RECORD = np.dtype([*TRAITS.descr, ("last_here", "<i4"), ("prominent", "u1")])
LATELY = 9999_12_31
Records = NDArray[np.void]
Position = tuple[int, ...]  # In each shard's log.

VERSION = 4
KEYS = ["geo{*", "{geo}*"]
PREFIXES = [f"geo{tag}v{VERSION}" for tag in TAGS]
LOG_LENGTH = 4096
PROMINENT_GROUP = 8  # Added to a gender's bit.
GEO_LATITUDE_LIMIT = 85.0
# GEOSEARCH bounds its circle with a box that fails near the poles and for huge radii. Past these, scan the cells.
SEARCHED_LATITUDE = 80.0
SEARCHED_RADIUS_KM = 1100
FIRST_RING_KM = 2.0
KM_PER_DEGREE = 111.0
MOVES_PER_SCRIPT = 200
IDS_PER_LOOK_UP = 2000
MOST_SHELVES_PER_READ = 256

_move = Script(Path(__file__).with_name("geo_move.lua"))
_changes = Script(Path(__file__).with_name("geo_changes.lua"))


class GeoIndex:
    def __init__(self, client: Redis) -> None:
        self.client: Any = client

    @cached_property
    def shards(self) -> range:
        return range(len(TAGS) if is_cluster(self.client) else 1)

    def put(self, people: Records) -> None:
        """Add people, or replace what is held of them. They may be joined to their attributes.

        Two calls at once can leave someone in two shards, until the next. `indexing.reindex` makes that one.
        """
        ordered = people[np.argsort(people["cell"], kind="stable")]  # So that a script touches few shelves.
        records = dict(zip(ordered["id"].tolist(), ordered.view(f"V{people.itemsize}").tolist(), strict=True))
        rows, columns = np.divmod(ordered["cell"], grid.EQUATOR_COLUMNS)
        homes = (11 * rows + 7 * columns) % len(self.shards)
        self._write(records, dict(zip(ordered["id"].tolist(), homes.tolist(), strict=True)), layout_in(people).tag)

    def remove(self, ids: Iterable[int]) -> None:
        self._write(dict.fromkeys(ids, b""), {})

    def clear(self) -> None:
        # The directories go last: they must never list someone whose shelf is gone.
        delete_matching(self.client, f"geo{{*}}v{VERSION}:*:*")
        gather(self.client, [command("UNLINK", _directory(shard)) for shard in self.shards])

    def count(self) -> int:
        return sum(gather(self.client, [command("HLEN", _directory(shard)) for shard in self.shards]))

    def traits_of(self, ids: Sequence[int]) -> Records:
        """The records of those who are indexed, in the order given and without attributes."""
        held = self._entries(dict.fromkeys(self.shards, ids))
        return _records(held[one] for one in ids if one in held)

    def holds(self, person: Records) -> bool:
        """Whether this one record, attributes and all, is what was last written of them."""
        held = self._entries(dict.fromkeys(self.shards, person["id"].tolist()))
        return list(held.values()) == [_entry(person.tobytes(), layout_in(person).tag)]

    def position(self) -> Position:
        """For `written_since`."""
        found = gather(self.client, [command("GET", _log(shard)[0]) for shard in self.shards])
        return tuple(int(one or 0) for one in found)

    def written_since(self, position: Position, also: Sequence[int] = ()) -> tuple[Position, Records] | None:
        """The present position and who was added or changed after the given one, or None if that is too long ago.

        The records, as those of `traits_of`, include the people in `also`.
        """
        if len(position) != len(self.shards):
            return None
        logs = gather(self.client, [script_call(_changes, _log(shard), [at]) for shard, at in enumerate(position)])
        if None in logs or sum(len(ids) for _, ids in logs) > LOG_LENGTH:
            return None
        held = self._entries({shard: list({*also, *map(int, ids)}) for shard, (_, ids) in enumerate(logs)})
        return tuple(at for at, _ in logs), _records(held.values())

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
        kinds = (_shelf, _attributes) if layout.tag else (_shelf,)
        found = [value or b"" for value in self._get([name(*place) for name in kinds for place in places])]
        shelves, tag = found[: len(places)], layout.tag.encode()
        sizes = [len(shelf) // RECORD.itemsize for shelf in shelves]
        attributes: list[bytes | memoryview] = []
        for held, size in zip(found[len(places) :], sizes, strict=False):
            due = size * layout.dtype.itemsize
            fits = held.startswith(tag) and len(held) == len(tag) + due
            attributes.append(memoryview(held)[len(tag) :] if fits else bytes(due))
        return layout.joined(np.frombuffer(b"".join(shelves), RECORD), b"".join(attributes)), sizes

    def _get(self, keys: list[str]) -> Iterable[bytes | None]:
        if len(self.shards) == 1:
            return list(execute(self.client, "MGET", *keys))
        by_shard = defaultdict(list)
        for key in keys:
            by_shard[key.partition(":")[0]].append(key)
        replies = gather(self.client, [command("MGET", *some) for some in by_shard.values()])
        found = dict(zip(chain(*by_shard.values()), chain(*replies), strict=True))
        return map(found.get, keys)

    def _rings(self, cell: int, radius_km: float, groups: list[int]) -> Iterator[tuple[NDArray[np.int64], grid.Floats]]:
        """Occupied (shard, group, cell) places and their gaps, sorted, in ever wider rings."""
        sets = [(shard, group) for shard in self.shards for group in groups]
        names = [_cells(*one) for one in sets]
        latitude, longitude = map(float, grid.centre_of(cell))
        ring_km, covered_km, inner_gap = FIRST_RING_KM, -1.0, -1.0
        while covered_km < radius_km:
            covered_km = min(ring_km, radius_km)
            if covered_km <= SEARCHED_RADIUS_KM and abs(latitude) + covered_km / KM_PER_DEGREE < SEARCHED_LATITUDE:
                # Redis's Earth is a little larger than ours; the exact cut is made below.
                area = ("FROMLONLAT", longitude, latitude, "BYRADIUS", covered_km * 1.001 + 0.01, "km")
                found = gather(self.client, [command("GEOSEARCH", name, *area) for name in names])
            else:
                covered_km = radius_km
                found = [{member for member, _ in self.client.zscan_iter(name, count=2000)} for name in names]
            outer_gap = grid.gap_of_km(covered_km)
            if any(found):
                cells = np.array([int(member) for members in found for member in members], dtype=np.int64)
                keys = np.column_stack([np.repeat(sets, [len(members) for members in found], axis=0), cells])
                gaps = grid.gap_between(cell, cells)
                order = np.argsort(gaps)
                order = order[(gaps[order] > inner_gap) & (gaps[order] <= outer_gap)]
                yield keys[order], gaps[order]
            elif ring_km == FIRST_RING_KM and not any(gather(self.client, [command("EXISTS", one) for one in names])):
                return  # These groups have nobody anywhere, as before any photos are loaded.
            ring_km, inner_gap = ring_km * (4 if ring_km < 32 else 2), outer_gap

    def _held(self, asked: Mapping[int, Sequence[int]]) -> tuple[dict[int, dict[int, bytes]], list[RedisError]]:
        """What each shard's directory has for its ids. A shard that fails is left out, and its error is listed."""
        chunks = [(shard, some) for shard, ids in asked.items() for some in batched(ids, IDS_PER_LOOK_UP, strict=False)]
        replies = scatter(self.client, [command("HMGET", _directory(shard), *ids) for shard, ids in chunks])
        held: dict[int, dict[int, bytes]] = {shard: {} for shard in asked}
        errors = {}
        for (shard, ids), reply in zip(chunks, replies, strict=True):
            if isinstance(reply, RedisError):
                errors[shard] = reply
            else:
                held[shard].update(zip(compress(ids, reply), filter(None, reply), strict=True))
        return {shard: entries for shard, entries in held.items() if shard not in errors}, list(errors.values())

    def _entries(self, asked: Mapping[int, Sequence[int]]) -> dict[int, bytes]:
        held, errors = self._held(asked)
        if errors:
            raise errors[0]
        return {one: entry for entries in held.values() for one, entry in entries.items()}

    def _write(self, records: Mapping[int, bytes], homes: Mapping[int, int], tag: str = "") -> None:
        """Put each record in its home shard and take it out of the others. One that is down raises after the rest."""
        ids = list(records)
        errors: list[RedisError] = []
        while ids:
            held, errors = self._held(dict.fromkeys(self.shards, ids))
            arriving = defaultdict(list)
            for one in ids:
                if (home := homes.get(one, -1)) in held:
                    old = held[home].pop(one, b"")
                    if old != _entry(records[one], tag):
                        arriving[home].append((one, old, records[one]))
            leaving = {shard: [(one, old, b"") for one, old in entries.items()] for shard, entries in held.items()}
            raced: set[int] = set()
            # Arrivals come first: a search may meet someone twice, but must not miss them.
            for shard, moves in chain(arriving.items(), leaving.items()):
                # One script at a time, so that live requests get their turn in between.
                for batch in batched(moves, MOVES_PER_SCRIPT, strict=False):
                    raced.update(map(int, _move(self.client, *_move_call(shard, batch, tag))))
            ids = list(raced)
        if errors:
            raise errors[0]


def nearest_first(ids: NDArray[Any], gaps: grid.Floats, shuffle: int) -> NDArray[np.intp]:
    """The order by gap, with ties broken by a hash of the id and `shuffle`."""
    mixed = (ids.astype(np.uint64) + np.uint64(shuffle << 32)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.lexsort((mixed, gaps))


def _directory(shard: int) -> str:
    return f"{PREFIXES[shard]}:people"


def _log(shard: int) -> list[str]:
    return [f"{PREFIXES[shard]}:log:position", f"{PREFIXES[shard]}:log:ids"]


def _cells(shard: int, group: int) -> str:
    return f"{PREFIXES[shard]}:cells:{group}"


def _shelf(shard: int, group: int, cell: int) -> str:
    return f"{PREFIXES[shard]}:shelf:{group}:{cell}"


def _attributes(shard: int, group: int, cell: int) -> str:
    return f"{PREFIXES[shard]}:attrs:{group}:{cell}"


def _records(entries: Iterable[bytes]) -> Records:
    return np.frombuffer(b"".join(entry[: RECORD.itemsize] for entry in entries), RECORD)


def _entry(record: bytes, tag: str) -> bytes:
    """For the directory. A second copy of the attributes would double their memory."""
    own, attributes = record[: RECORD.itemsize], record[RECORD.itemsize :]
    return own + zlib.crc32(tag.encode() + attributes).to_bytes(4) if attributes else own


def _move_call(shard: int, moves: Sequence[tuple[int, bytes, bytes]], tag: str) -> Call:
    records = [record for _, old, new in moves for record in (old, new) if record]
    people = _records(records)
    groups = people["gender"] + people["prominent"] * PROMINENT_GROUP
    places = dict(zip(records, zip(groups.tolist(), people["cell"].tolist(), strict=True), strict=True))
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places.values()), 1)}
    latitudes, longitudes = grid.centre_of([cell for _, cell in numbers])
    latitudes = latitudes.clip(-GEO_LATITUDE_LIMIT, GEO_LATITUDE_LIMIT)
    keys = [_directory(shard), *_log(shard)]
    args: list[Argument] = [RECORD.itemsize, tag, LOG_LENGTH, secrets.randbits(50), len(numbers)]
    for (group, cell), longitude, latitude in zip(numbers, longitudes.tolist(), latitudes.tolist(), strict=True):
        keys += _cells(shard, group), _shelf(shard, group, cell), _attributes(shard, group, cell)
        args += cell, longitude, latitude
    for one, old, new in moves:
        args += one, old, numbers[places[old]] if old else 0
        args += _entry(new, tag), numbers[places[new]] if new else 0, new[RECORD.itemsize :]
    return keys, args
