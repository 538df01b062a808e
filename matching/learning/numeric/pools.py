"""Everyone's pool of candidates at once: the nearest people who suit them both ways and whom they may still match."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Grouped, Rows, hash_to_fraction
from matching.learning.numeric.compiled import compiled
from matching.people import grid
from matching.people.conditions import Condition, Tables
from matching.people.preferences import CONDITIONS, Traits, today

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
        near = (self._starts[order], self._starts[order + 1], least_gaps[order])
        _fill(pools, int(rows[0]), *near, self._places, *self._tables, closed.starts, closed.others)
        # In a small town most of each line is padding, which would be scored like anyone else.
        return np.ascontiguousarray(pools[:, : max(1, (pools != NOBODY).any(axis=0).sum())])


def _split(rows: NDArray[np.int64], points: grid.Floats) -> Iterator[NDArray[np.int64]]:
    if len(rows) <= TILE:
        yield from [np.sort(rows)] if len(rows) else []
        return
    widest = np.ptp(points[:, rows], axis=1).argmax()
    for half in np.array_split(rows[np.argsort(points[widest, rows], kind="stable")], 2):
        yield from _split(half, points)


@compiled
def _fill(
    pools: Rows,
    first: int,
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    least_gaps: grid.Floats,
    places: grid.Floats,
    bits: NDArray[Any],
    refusals: NDArray[np.bool_],
    ranges: NDArray[Any],
    words: NDArray[np.uint64],
    runs: NDArray[np.uint64],
    numbers: NDArray[np.uint32],
    closed_starts: NDArray[np.int64],
    closed_rows: Rows,
) -> None:
    is_open = np.ones(places.shape[1] + 1, np.bool_)
    suits, found = np.empty(TILE, np.bool_), np.empty(pools.shape[1] + TILE, np.int32)
    for line, pool in enumerate(pools):
        me, count = first + line, 0
        closed = closed_rows[closed_starts[me] : closed_starts[me + 1]]
        is_open[closed] = is_open[me] = False
        for tile in range(len(starts)):
            if count >= len(pool) or least_gaps[tile] > places[3, me]:
                break
            start, end = starts[tile], ends[tile]
            _in_reach(suits, me, start, end, places, is_open[start:end])
            _meet_conditions(suits, me, start, end, bits, refusals, ranges)
            before = count
            for n in range(end - start):
                found[np.uint32(count)] = start + n
                count += suits[n]
            if len(runs):
                count = _meet_dealbreakers(found, before, count, me, words, runs, numbers)
        for n in range(min(count, len(pool))):
            pool[n] = found[n]
        is_open[closed] = is_open[me] = True


@compiled
def _in_reach(suits: Any, me: int, start: int, end: int, places: Any, is_open: Any) -> None:
    x, y, z, reach = places[0, start:end], places[1, start:end], places[2, start:end], places[3, start:end]
    my_x, my_y, my_z, my_reach = places[0, me], places[1, me], places[2, me], places[3, me]
    for n in range(end - start):
        gap = (x[n] - my_x) ** 2 + (y[n] - my_y) ** 2 + (z[n] - my_z) ** 2
        suits[n] = is_open[n] & (gap <= my_reach) & (gap <= reach[n])


@compiled
def _meet_conditions(suits: Any, me: int, start: int, end: int, bits: Any, refusals: Any, ranges: Any) -> None:
    """Narrow `suits` by `Tables`, both ways, without branches or temporary arrays."""
    for line in range(len(bits)):
        wish, trait = bits[line, 0, start:end], bits[line, 1, start:end]
        my_wish, my_trait, refusal = bits[line, 0, me], bits[line, 1, me], refusals[line]
        for n in range(end - start):
            suits[n] &= ((my_wish & trait[n] != 0) ^ refusal) & ((wish[n] & my_trait != 0) ^ refusal)
    for line in range(len(ranges)):
        trait, low, high = ranges[line, 0, start:end], ranges[line, 1, start:end], ranges[line, 2, start:end]
        my_trait, my_low, my_high = ranges[line, 0, me], ranges[line, 1, me], ranges[line, 2, me]
        for n in range(end - start):
            suits[n] &= (my_low <= trait[n]) & (trait[n] <= my_high) & (low[n] <= my_trait) & (my_trait <= high[n])


@compiled
def _meet_dealbreakers(found: Any, start: int, end: int, me: int, words: Any, runs: Any, numbers: Any) -> int:
    """Keep those of `found[start:end]` with whom dealbreakers hold both ways, and return the new end."""
    for line in range(len(runs)):
        my_lacks, my_refuses, tops, rest = words[me, line, 0], words[me, line, 1], runs[line, 0], runs[line, 1]
        kept = start
        for n in range(start, end):
            other = np.uint32(found[np.uint32(n)])
            theirs, mine = ~(words[other, line, 0] | my_refuses), ~(my_lacks | words[other, line, 1])
            found[np.uint32(kept)] = other
            kept += (((theirs & rest) + rest) | theirs) & (((mine & rest) + rest) | mine) & tops == tops
        end = kept
    for line in range(numbers.shape[1]):
        my_value, my_low, my_high = numbers[me, line, 0], numbers[me, line, 1], numbers[me, line, 2]
        kept = start
        for n in range(start, end):
            other = np.uint32(found[np.uint32(n)])
            value, low, high = numbers[other, line, 0], numbers[other, line, 1], numbers[other, line, 2]
            found[np.uint32(kept)] = other
            they_suit = (value == 0) | ((my_low <= value) & (value <= my_high))
            kept += they_suit & ((my_value == 0) | ((low <= my_value) & (my_value <= high)))
        end = kept
    return end
