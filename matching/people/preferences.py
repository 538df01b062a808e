"""Who may be shown to whom: gender, age, dealbreakers and distance must suit *both* people.

`CONDITIONS` gives the rule's three forms. NumPy's narrows the index, the compiled one fills the nightly pools, and
SQL's has the last word. Distance stands apart, since it also steers each form's search.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.people import grid
from matching.people.conditions import Bits, Condition, Dealbreakers, Range, Value

# One bit each, so that the genders a person seeks fit one integer.
GENDERS = {"woman": 1, "man": 2, "nonbinary": 4}
GENDER_NAMES = {bit: name for name, bit in GENDERS.items()}
YOUNGEST = 18
OLDEST = 120
FARTHEST_KM = 20_040  # Half way round the Earth.
# The bits of `Profile.badge`.
VERIFIED, ONLY_VERIFIED = 1, 2

# All that the rule reads of a person but attributes. Each field is a column of Profile, and Redis stores this layout.
TRAITS = np.dtype(
    [
        ("id", "<u4"),
        ("cell", "<u4"),
        ("born", "<i4"),
        ("max_distance_km", "<u2"),
        ("gender", "u1"),
        ("seeks", "u1"),
        ("min_age", "u1"),
        ("max_age", "u1"),
        ("badge", "u1"),
    ]
)
TRAIT_COLUMNS: tuple[str, ...] = TRAITS.names or ()
Traits = NDArray[np.void]


def gender_bits(names: Iterable[str]) -> int:
    return sum({GENDERS[name] for name in names})


def gender_names(bits: int) -> list[str]:
    return [name for name, bit in GENDERS.items() if bits & bit]


def day_number(day: date) -> int:
    """YYYYMMDD. The difference of two, divided by 10,000, is an age in whole years."""
    return day.year * 10_000 + day.month * 100 + day.day


def today() -> int:
    return day_number(datetime.now(UTC))


def age(born: Any, on: int) -> Any:
    return (on - born) // 10_000


def column(name: str) -> Value:
    return Value(f"{{person}}.{name}", lambda people, _: people[name], TRAITS[name])


AGE = Value("(:today - {person}.born) / 10000", lambda people, on: age(people["born"], on), np.dtype("u1"))
# What someone is, and what they refuse, on the same bit.
_UNVERIFIED = Value(f"(~{{person}}.badge & {VERIFIED})", lambda people, _: ~people["badge"] & VERIFIED, TRAITS["badge"])
_INSISTS = Value(f"({{person}}.badge / {ONLY_VERIFIED})", lambda people, _: people["badge"] >> 1, TRAITS["badge"])
DEALBREAKERS = Dealbreakers("the {sought} meets the {seeker}'s dealbreakers")

# Each holds both ways. Its name is what "Explain a feed" shows.
CONDITIONS: tuple[Condition, ...] = (
    Bits("the {seeker} seeks the {sought}'s gender", wish=column("seeks"), trait=column("gender")),
    Range("the {sought} is in the {seeker}'s age range", AGE, low=column("min_age"), high=column("max_age")),
    Bits("the {sought} meets any wish of the {seeker}'s for the badge", _INSISTS, _UNVERIFIED, refusal=True),
    DEALBREAKERS,
)


def suit_each_other(
    one: Any, others: Any, gap: Any = None, conditions: Sequence[Condition] = CONDITIONS
) -> NDArray[np.bool_]:
    """For TRAITS records, which broadcast. Pass `gap` if `grid.gap_between` is already known."""
    on = today()
    gap = grid.gap_between(one["cell"], others["cell"]) if gap is None else gap
    suits = one["id"] != others["id"]
    for condition in conditions:
        suits &= condition.holds(one, others, on) & condition.holds(others, one, on)
    nearest_limit = np.minimum(one["max_distance_km"], others["max_distance_km"])
    return np.asarray(suits & (gap <= grid.gap_of_km(nearest_limit)))


# In SQL the viewer is `v`, the candidate is `c`, and `:today` is `today()`.
GAP_SQL = "((v.x - c.x) * (v.x - c.x) + (v.y - c.y) * (v.y - c.y) + (v.z - c.z) * (v.z - c.z))"


def conditions_sql(conditions: Sequence[Condition]) -> dict[str, str]:
    """Every part of the rule, by name."""
    parts = {"they are different people": "c.id <> v.id"}
    for condition in conditions:
        parts[condition.name.format(seeker="viewer", sought="candidate")] = condition.sql("v", "c")
        parts[condition.name.format(seeker="candidate", sought="viewer")] = condition.sql("c", "v")
    if len(parts) != 1 + 2 * len(conditions):  # One would silently replace another.
        raise ValueError("Each condition needs a name of its own that mentions {seeker} or {sought}.")
    return parts | {
        "the candidate is within the viewer's distance": f"{GAP_SQL} <= v.reach",
        "the viewer is within the candidate's distance": f"{GAP_SQL} <= c.reach",
    }


CONDITIONS_SQL = conditions_sql(CONDITIONS)
SUIT_SQL = " AND ".join(CONDITIONS_SQL.values())
