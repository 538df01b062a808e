"""Who may be shown to whom: gender, age and distance must suit *both* people.

The rule has two forms. NumPy's narrows the index, and SQL's has the last word.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.people import grid

# One bit each, so that the genders a person seeks fit one integer.
GENDERS = {"woman": 1, "man": 2, "nonbinary": 4}
GENDER_NAMES = {bit: name for name, bit in GENDERS.items()}
YOUNGEST = 18
OLDEST = 120
FARTHEST_KM = 20_040  # Half way round the Earth.

# All that the rule reads of a person. Each field is a column of Profile, and Redis stores this layout.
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


def suit_each_other(one: Any, others: Any, gap: Any = None) -> NDArray[np.bool_]:
    """For TRAITS records, which broadcast. Pass `gap` if `grid.gap_between` is already known."""
    on = today()
    gap = grid.gap_between(one["cell"], others["cell"]) if gap is None else gap
    suits = one["id"] != others["id"]
    for seeker, sought in ((one, others), (others, one)):
        years = age(sought["born"], on)
        suits &= (seeker["seeks"] & sought["gender"] != 0) & (seeker["min_age"] <= years) & (years <= seeker["max_age"])
    nearest_limit = np.minimum(one["max_distance_km"], others["max_distance_km"])
    return np.asarray(suits & (gap <= grid.gap_of_km(nearest_limit)))


# In SQL the viewer is `v`, the candidate is `c`, and `:today` is `today()`.
GAP_SQL = "((v.x - c.x) * (v.x - c.x) + (v.y - c.y) * (v.y - c.y) + (v.z - c.z) * (v.z - c.z))"
CONDITIONS_SQL = {
    "they are different people": "c.id <> v.id",
    "the viewer seeks the candidate's gender": "(v.seeks & c.gender) <> 0",
    "the candidate seeks the viewer's gender": "(c.seeks & v.gender) <> 0",
    "the candidate is in the viewer's age range": "(:today - c.born) / 10000 BETWEEN v.min_age AND v.max_age",
    "the viewer is in the candidate's age range": "(:today - v.born) / 10000 BETWEEN c.min_age AND c.max_age",
    "the candidate is within the viewer's distance": f"{GAP_SQL} <= v.reach",
    "the viewer is within the candidate's distance": f"{GAP_SQL} <= c.reach",
}
SUIT_SQL = " AND ".join(CONDITIONS_SQL.values())
