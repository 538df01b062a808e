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
    def joined(cls, parts: list["Choices"]) -> "Choices":
        return cls(*map(np.concatenate, zip(*((one.viewers, one.candidates, one.liked) for one in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.liked)

    def __getitem__(self, which: Any) -> "Choices":
        return Choices(self.viewers[which], self.candidates[which], self.liked[which])

    def reversed(self) -> "Choices":
        return Choices(self.candidates, self.viewers, self.liked)

    def by_viewer(self, people: int) -> Grouped:
        starts = np.concatenate([[0], np.bincount(self.viewers, minlength=people).cumsum()])
        return Grouped(starts, *_regroup(starts, self.viewers, self.candidates, self.liked))

    def pair_lots(self, seed: int = 0) -> NDArray[np.float32]:
        """A number in [0, 1) per decision, the same for both directions of a pair, whatever else was decided."""
        return lots(np.minimum(self.viewers, self.candidates), np.maximum(self.viewers, self.candidates), seed)


def lots(one: NDArray[Any], other: NDArray[Any], seed: int = 0) -> NDArray[np.float32]:
    """An even hash of two numbers to [0, 1)."""
    mixed = one.astype(np.uint64) << np.uint64(32) | other.astype(np.uint64)
    mixed += np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed ^= mixed >> np.uint64(31)
        mixed *= np.uint64(multiplier)
    return np.asarray(mixed >> np.uint64(40), np.float32) / np.float32(2**24)


@compiled
def _regroup(starts: NDArray[np.int64], owners: Rows, others: Rows, liked: Flags) -> tuple[Rows, Flags]:
    free = starts[:-1].copy()
    sorted_others, sorted_liked = np.empty_like(others), np.empty_like(liked)
    for index, owner in enumerate(owners):
        sorted_others[free[owner]], sorted_liked[free[owner]] = others[index], liked[index]
        free[owner] += 1
    return sorted_others, sorted_liked
