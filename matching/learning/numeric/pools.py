"""Everyone's pool of candidates at once: the nearest people who suit them both ways and whom they may still match."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from matching.learning.numeric.choices import Grouped, Rows, hash_to_fraction
from matching.learning.numeric.compiled import compiled
from matching.people import grid
from matching.people.conditions import SHARES_NONE, SHARES_UNLESS_ALL, Condition, Tables
from matching.people.preferences import CONDITIONS, Traits, today

trailing_zeros: Any = numbers.trailing_zeros  # Compiled code calls an intrinsic without its first parameter.

TILE = 512
NOBODY = -1


class Town:
    """People in tiles of near neighbours. A person's row is their place in `ids`."""

    def __init__(self, people: Traits, conditions: Sequence[Condition] = CONDITIONS) -> None:
        # Thousands share a snapped point. Shuffling makes each tile of them a fair sample.
        people = people[
            np.argsort(hash_to_fraction(people["id"].astype(np.int32), people["cell"].astype(np.int32), today()))
        ]
        points = np.array(grid.point_of(people["cell"]))
        tiles = list(_split(np.arange(len(people)), points))
        order = np.concatenate([np.empty(0, np.int64), *tiles])
        people = people[order]
        self.ids: Rows = people["id"].astype(np.int32)
        self.tiles = range(len(tiles))
        self._starts = np.cumsum([0, *map(len, tiles)])
        self._places = np.array([*points[:, order], grid.gap_of_km(people["max_distance_km"].astype(np.float64))])
        self._tables = Tables.of(conditions, people, today())
        self._sets = _as_sets(self._tables.words, self._starts)
        self._low = np.minimum.reduceat(self._places[:3], self._starts[:-1], axis=1).T
        self._high = np.maximum.reduceat(self._places[:3], self._starts[:-1], axis=1).T

    def rows_of(self, tile: int) -> Rows:
        return np.arange(self._starts[tile], self._starts[tile + 1], dtype=np.int32)

    def pools(self, tile: int, size: int, closed: Grouped) -> Rows:
        """A line of rows for each person of a tile, padded with NOBODY, without those who are `closed` to them.

        `closed` may name the row after the last, for someone who is not in town.
        """
        low, high = self._low, self._high
        least_gaps = (np.maximum(0, np.maximum(low - high[tile], low[tile] - high)) ** 2).sum(axis=1)
        centre_gaps = ((low + high - low[tile] - high[tile]) ** 2).sum(axis=1)
        # Of tiles that are equally near, each tile starts with different ones.
        order = np.lexsort(((np.arange(len(low)) - tile) % len(low), centre_gaps, least_gaps))
        rows = self.rows_of(tile)
        pools = np.full((len(rows), min(size, len(self.ids))), NOBODY, np.int32)
        town = (self._starts, self._places, self._sets, *self._tables)
        _fill(pools, int(rows[0]), order, least_gaps, *town, *self._by_tile(closed, tile))
        # In a small town most of each line is padding, which would be scored like anyone else.
        return np.ascontiguousarray(pools[:, : max(1, (pools != NOBODY).any(axis=0).sum())])

    def _by_tile(self, closed: Grouped, tile: int) -> tuple[NDArray[np.int64], Rows, Rows]:
        """The closed pairs of a tile's people: where those with each tile start, and their lines and rows."""
        starts = closed.starts[self._starts[tile] : self._starts[tile + 1] + 1]
        lines = np.arange(len(starts) - 1).repeat(np.diff(starts))
        rows, lines = np.divmod(np.sort(closed.others[starts[0] : starts[-1]].astype(np.int64) * TILE + lines), TILE)
        return np.searchsorted(rows, self._starts), lines.astype(np.int32), rows.astype(np.int32)


def _split(rows: NDArray[np.int64], points: grid.Floats) -> Iterator[NDArray[np.int64]]:
    if len(rows) <= TILE:
        yield from [np.sort(rows)] if len(rows) else []
        return
    widest = np.ptp(points[:, rows], axis=1).argmax()
    for half in np.array_split(rows[np.argsort(points[widest, rows], kind="stable")], 2):
        yield from _split(half, points)


def _as_sets(words: NDArray[np.uint64], starts: NDArray[np.int64]) -> NDArray[np.uint64]:
    """For each tile, the set of its people who have each bit of each side of each word."""
    sets = np.zeros((len(starts) - 1, len(words) * 128, TILE // 8), np.uint8)
    for tile, (start, end) in enumerate(pairwise(starts)):
        octets = words[:, :, start:end].astype("<u8", order="C").view(np.uint8).reshape(len(words) * 2, end - start, 8)
        bits = np.unpackbits(octets, axis=2, bitorder="little").transpose(0, 2, 1).reshape(-1, end - start)
        sets[tile, :, : (end - start + 7) // 8] = np.packbits(bits, axis=1, bitorder="little")
    return sets.view("<u8")


@compiled
def _fill(
    pools: Rows,
    first: int,
    order: NDArray[np.intp],
    least_gaps: grid.Floats,
    starts: NDArray[np.int64],
    places: grid.Floats,
    sets: NDArray[np.uint64],
    words: NDArray[np.uint64],
    runs: NDArray[np.uint64],
    ranges: NDArray[Any],
    optional: NDArray[np.bool_],
    closed_starts: NDArray[np.int64],
    closed_lines: Rows,
    closed_rows: Rows,
) -> None:
    """Sets come first, since a rare wish goes through the whole town. Going by tile keeps them in the cache."""
    lines, size = pools.shape
    wanted, clauses = np.empty((lines, sets.shape[1]), np.uint16), np.empty((lines, 2 * len(runs), 2), np.uint64)
    clause_counts = [_list_clauses(wanted[line], clauses[line], first + line, words, runs) for line in range(lines)]
    counts, found, is_open = np.zeros(lines, np.int64), np.empty(TILE + 1, np.uint32), np.ones((lines, TILE), np.bool_)
    for tile in order:
        start, end, searching = starts[tile], starts[tile + 1], False
        for n in range(closed_starts[tile], closed_starts[tile + 1]):
            is_open[closed_lines[n], closed_rows[n] - start] = False
        for line in range(lines):
            me, count = first + line, counts[line]
            if count < size and least_gaps[tile] <= places[3, me]:
                kept = _find_meeting(found, start, end, sets, tile, wanted, clauses, line, clause_counts[line])
                kept = _keep_in_ranges(found, kept, me, ranges, optional)
                kept = _keep_in_reach(found, kept, me, places)
                for n in range(kept):
                    if count < size and is_open[line, found[n] - start] and found[n] != me:
                        pools[line, count] = found[n]
                        count += 1
                counts[line], searching = count, True
        if not searching:
            break
        for n in range(closed_starts[tile], closed_starts[tile + 1]):
            is_open[closed_lines[n], closed_rows[n] - start] = True


@compiled
def _list_clauses(wanted: Any, clauses: Any, me: int, words: Any, runs: Any) -> int:
    """Whoever suits me is in one set of each clause. A clause is where its sets end in `wanted`, and bits to flip."""
    count = listed = 0
    for run in range(len(runs)):
        word, whole, kind = np.int64(runs[run, 0]), runs[run, 1], runs[run, 2]
        for side in range(2):
            bits = words[word, side, me] & whole
            if kind == SHARES_UNLESS_ALL and bits == whole:
                continue
            while bits:
                wanted[listed] = (2 * word + 1 - side) * 64 + np.int64(trailing_zeros(bits))
                listed += 1
                bits &= bits - np.uint64(1)
            clauses[count, 0], clauses[count, 1] = listed, ~np.uint64(0) if kind == SHARES_NONE else np.uint64(0)
            count += 1
    return count


@compiled
def _find_meeting(
    found: Any, start: int, end: int, sets: Any, tile: int, wanted: Any, clauses: Any, line: int, clause_count: int
) -> int:
    """Put the rows of this tile that meet a line's clauses into `found`, and count them."""
    count, one, two, three = 0, np.uint64(1), np.uint64(2), np.uint64(3)
    for part in range(0, (end - start + 63) // 64, 4):
        # Four named words, since the compiler would keep an array of them in memory.
        a = b = c = d = ~np.uint64(0)
        listed, at = np.uint64(0), np.uint64(part)
        for clause in range(clause_count):
            e = f = g = h = np.uint64(0)
            while listed < clauses[line, clause, 0]:
                which = wanted[line, listed]
                e, f = e | sets[tile, which, at], f | sets[tile, which, at + one]
                g, h = g | sets[tile, which, at + two], h | sets[tile, which, at + three]
                listed += one
            flip = clauses[line, clause, 1]
            a, b, c, d = a & (e ^ flip), b & (f ^ flip), c & (g ^ flip), d & (h ^ flip)
        for n, bits in enumerate((a, b, c, d)):
            while bits:
                row = start + 64 * (part + n) + np.int64(trailing_zeros(bits))
                found[np.uint32(count)] = row
                count += int(row < end)
                bits &= bits - one
    return count


@compiled
def _keep_in_ranges(found: Any, count: int, me: int, ranges: Any, optional: Any) -> int:
    """Narrow the first `count` of `found`, both ways and without branches, and return how many are left."""
    for line in range(len(ranges)):
        my_trait, my_low, my_high = ranges[line, 0, me], ranges[line, 1, me], ranges[line, 2, me]
        kept, is_optional = 0, optional[line]
        for n in range(count):
            other = found[np.uint32(kept)] = found[np.uint32(n)]
            trait, low, high = ranges[line, 0, other], ranges[line, 1, other], ranges[line, 2, other]
            they_suit = (is_optional & (trait == 0)) | ((my_low <= trait) & (trait <= my_high))
            kept += they_suit & ((is_optional & (my_trait == 0)) | ((low <= my_trait) & (my_trait <= high)))
        count = kept
    return count


@compiled
def _keep_in_reach(found: Any, count: int, me: int, places: Any) -> int:
    x, y, z, reach, kept = places[0, me], places[1, me], places[2, me], places[3, me], 0
    for n in range(count):
        other = found[np.uint32(kept)] = found[np.uint32(n)]
        gap = (places[0, other] - x) ** 2 + (places[1, other] - y) ** 2 + (places[2, other] - z) ** 2
        kept += (gap <= reach) & (gap <= places[3, other])
    return kept
