"""The kinds of condition that one person, the seeker, can set on another, the sought.

Each kind gives its SQL, its NumPy form, and the table that the compiled loop in `learning.numeric.pools` reads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matching.people.attributes.packing import NO_LAYOUT, broken_clauses_sql, layout_in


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


@dataclass(frozen=True)
class Dealbreakers:
    """The sought's shown answers meet all the seeker's dealbreakers. `attributes.packing` gives the forms.

    Records that have not been `joined` to their attributes pass.
    """

    name: str

    def sql(self, seeker: str, sought: str) -> str:
        clauses = f"{seeker}.packed_dealbreakers"
        return f"({clauses} = '' OR NOT EXISTS ({broken_clauses_sql(clauses, f'{sought}.packed_answers')}))"

    def holds(self, seeker: Any, sought: Any, today: int) -> Any:
        layout, holds = layout_in(seeker), np.True_
        if layout is not layout_in(sought):
            return holds
        for lacks, refuses, tops, rest in layout.words:
            if (refused := seeker[refuses]).ndim or refused:
                welcome = ~(sought[lacks] | refused)
                # Adding carries into the top bit of each run that has any other bit set.
                holds = holds & ((((welcome & rest) + rest) | welcome) & tops == tops)
        for value, low, high in layout.numbers.values():
            answer = sought[value].copy()
            holds = holds & ((answer == 0) | ((seeker[low] <= answer) & (answer <= ~seeker[high])))
        return holds


Condition = Bits | Range | Dealbreakers


class Tables(NamedTuple):
    """Conditions as data. A compiled loop that reads them need not change, nor leave its cache, when one is added."""

    bits: NDArray[Any]  # By condition, then wish or trait, then person.
    refusals: NDArray[np.bool_]  # By condition of `bits`.
    ranges: NDArray[Any]  # By condition, then trait, low or high, then person.
    # Dealbreakers go by person first, since they are tested only on those whom the rest lets through.
    words: NDArray[np.uint64]  # By person, then word, then what they lack or refuse.
    runs: NDArray[np.uint64]  # By word, then its tops or the rest.
    numbers: NDArray[np.uint32]  # By person, then number, then value, low or high.

    @classmethod
    def of(cls, conditions: Sequence[Condition], people: Any, today: int) -> Tables:
        def table(values: list[tuple[Value, ...]], width: int) -> NDArray[Any]:
            lines = [value.packed(people, today) for group in values for value in group]
            return np.array(lines, None if lines else np.uint8).reshape(len(values), width, len(people))

        bits = [one for one in conditions if isinstance(one, Bits)]
        ranges = [one for one in conditions if isinstance(one, Range)]
        layout = layout_in(people) if any(isinstance(one, Dealbreakers) for one in conditions) else NO_LAYOUT
        words = [(people[word.lacks], people[word.refuses]) for word in layout.words]
        numbers = [(people[value], people[low], ~people[high]) for value, low, high in layout.numbers.values()]
        return cls(
            table([(one.wish, one.trait) for one in bits], 2),
            np.array([one.refusal for one in bits], np.bool_),
            table([(one.trait, one.low, one.high) for one in ranges], 3),
            np.array(words, np.uint64).reshape(len(words), 2, len(people)).transpose(2, 0, 1).copy(),
            np.array([(word.tops, word.rest) for word in layout.words], np.uint64).reshape(-1, 2),
            np.array(numbers, np.uint32).reshape(len(numbers), 3, len(people)).transpose(2, 0, 1).copy(),
        )
