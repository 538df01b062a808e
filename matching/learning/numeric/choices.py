"""Decisions as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.compiled import compiled

Rows = NDArray[np.int32]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Grouped:
    """Person `n` chose about, or was chosen about by, `others[starts[n]:starts[n + 1]]`."""

    starts: NDArray[np.int64]
    others: Rows
    liked: Flags

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.diff(self.starts)


@dataclass(frozen=True)
class Choices:
    """Who liked or passed on whom. People are small whole numbers, which index arrays."""

    viewers: Rows
    candidates: Rows
    liked: Flags

    @classmethod
    def joined(cls, parts: list[Choices]) -> Choices:
        return cls(*map(np.concatenate, zip(*((one.viewers, one.candidates, one.liked) for one in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.liked)

    def __getitem__(self, which: Any) -> Choices:
        return Choices(self.viewers[which], self.candidates[which], self.liked[which])

    def reversed(self) -> Choices:
        return Choices(self.candidates, self.viewers, self.liked)

    def by_viewer(self, people: int) -> Grouped:
        return Grouped(*_regroup(people, self.viewers, self.candidates, self.liked))

    def pair_hashes(self, seed: int = 0) -> NDArray[np.float32]:
        """A number in [0, 1) per decision, the same for both directions of a pair, whatever else was decided."""
        return hash_to_fraction(
            np.minimum(self.viewers, self.candidates), np.maximum(self.viewers, self.candidates), seed
        )


@compiled
def hash_to_fraction(one: Rows, other: Rows, seed: int) -> NDArray[np.float32]:
    """An even hash of two numbers to [0, 1)."""
    drawn = np.empty(len(one), np.float32)
    salt = np.uint64(seed + 1) * np.uint64(0x9E3779B97F4A7C15)
    for n in range(len(one)):
        mixed = (np.uint64(one[n]) << np.uint64(32) | np.uint64(other[n])) + salt
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0x94D049BB133111EB)
        drawn[n] = (mixed >> np.uint64(40)) / 2**24
    return drawn


@compiled
def _regroup(people: int, owners: Rows, others: Rows, liked: Flags) -> tuple[NDArray[np.int64], Rows, Flags]:
    starts = np.zeros(people + 1, np.int64)
    for owner in owners:
        starts[owner + 1] += 1
    starts = starts.cumsum()
    free = starts[:-1].copy()
    sorted_others, sorted_liked = np.empty_like(others), np.empty_like(liked)
    for index, owner in enumerate(owners):
        sorted_others[free[owner]], sorted_liked[free[owner]] = others[index], liked[index]
        free[owner] += 1
    return starts, sorted_others, sorted_liked
