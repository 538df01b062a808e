"""The kinds of condition that one person, the seeker, can set on another, the sought.

Each kind gives its SQL, its NumPy form, and the table that the compiled loop in `learning.numeric.pools` reads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matching.people.attributes.packing import broken_clauses_sql, layout_in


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

# The kinds of run. In the last, everyone has some bit on each side, so someone with all of them needs no test.
SHARES, SHARES_NONE, SHARES_UNLESS_ALL = range(3)


class Tables(NamedTuple):
    """Conditions as data. A compiled loop that reads them need not change, nor leave its cache, when one is added."""

    words: NDArray[np.uint64]  # By word, then wish or trait, then person.
    # A run is some bits of a word, within which a wish and a trait must share one.
    runs: NDArray[np.uint64]  # By run, then its word, its bits, and its kind.
    ranges: NDArray[Any]  # By condition, then trait, low or high, then person.
    optional: NDArray[np.bool_]  # By condition of `ranges`: whether a trait of 0 is no answer, and passes.

    @classmethod
    def of(cls, conditions: Sequence[Condition], people: Any, today: int) -> Tables:
        words: list[Any] = []
        runs, ranges, optional = [], [], []
        for one in conditions:
            if isinstance(one, Bits):
                runs.append((len(words), 2**64 - 1, SHARES_NONE if one.refusal else SHARES))
                words.append([value.packed(people, today).astype(np.uint64) for value in (one.wish, one.trait)])
            elif isinstance(one, Range):
                ranges.append([value.packed(people, today) for value in (one.trait, one.low, one.high)])
                optional.append(False)
            else:
                layout = layout_in(people)
                for place in layout.places.values():
                    runs.append((len(words) + place.word, (1 << place.run) - 1 << place.shift, SHARES_UNLESS_ALL))
                words += [[~people[word.refuses], ~people[word.lacks]] for word in layout.words]
                ranges += [[people[value], people[low], ~people[high]] for value, low, high in layout.numbers.values()]
                optional += [True] * len(layout.numbers)
        return cls(
            np.array(words, np.uint64).reshape(len(words), 2, len(people)),
            np.array(runs, np.uint64).reshape(-1, 3),
            np.array(ranges, None if ranges else np.uint8).reshape(len(ranges), 3, len(people)),
            np.array(optional, np.bool_),
        )
