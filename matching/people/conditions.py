"""The kinds of condition that one person, the seeker, can set on another, the sought.

Each kind gives its SQL, its NumPy form, and the table that the compiled loop in `learning.numeric.pools` reads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Value(NamedTuple):
    """A whole number that each person has."""

    sql: str  # `{person}` is the alias of their row, and `:today` is a day number.
    read: Callable[[Any, int], Any]  # From records and a day number.
    dtype: np.dtype[Any]

    def sql_for(self, person: str) -> str:
        return self.sql.format(person=person)

    def packed(self, people: Any, today: int) -> NDArray[Any]:
        limits = np.iinfo(self.dtype)
        return np.asarray(self.read(people, today).clip(limits.min, limits.max), self.dtype)


@dataclass(frozen=True)
class Bits:
    """The seeker's `wish` shares a bit with the sought's `trait`. If it is a `refusal`, it shares none."""

    name: str
    wish: Value
    trait: Value
    refusal: bool = False

    def sql(self, seeker: str, sought: str) -> str:
        return f"({self.wish.sql_for(seeker)} & {self.trait.sql_for(sought)}) {'=' if self.refusal else '<>'} 0"

    def holds(self, seeker: Any, sought: Any, today: int) -> Any:
        shared = self.wish.read(seeker, today) & self.trait.read(sought, today)
        return shared == 0 if self.refusal else shared != 0


@dataclass(frozen=True)
class Range:
    """The sought's `trait` is from the seeker's `low` to their `high`, both included."""

    name: str
    trait: Value
    low: Value
    high: Value

    def sql(self, seeker: str, sought: str) -> str:
        return f"{self.trait.sql_for(sought)} BETWEEN {self.low.sql_for(seeker)} AND {self.high.sql_for(seeker)}"

    def holds(self, seeker: Any, sought: Any, today: int) -> Any:
        trait = self.trait.read(sought, today)
        return (self.low.read(seeker, today) <= trait) & (trait <= self.high.read(seeker, today))


Condition = Bits | Range


class Tables(NamedTuple):
    """Conditions as data. A compiled loop that reads them need not change, nor leave its cache, when one is added."""

    bits: NDArray[Any]  # By condition, then wish or trait, then person.
    refusals: NDArray[np.bool_]  # By condition of `bits`.
    ranges: NDArray[Any]  # By condition, then trait, low or high, then person.

    @classmethod
    def of(cls, conditions: Sequence[Condition], people: Any, today: int) -> Tables:
        def table(values: list[tuple[Value, ...]], width: int) -> NDArray[Any]:
            lines = [value.packed(people, today) for group in values for value in group]
            return np.array(lines, None if lines else np.uint8).reshape(len(values), width, len(people))

        bits = [one for one in conditions if isinstance(one, Bits)]
        ranges = [one for one in conditions if isinstance(one, Range)]
        return cls(
            table([(one.wish, one.trait) for one in bits], 2),
            np.array([one.refusal for one in bits], np.bool_),
            table([(one.trait, one.low, one.high) for one in ranges], 3),
        )
