"""Which of a member's own preferences leaves the fewest people, for the reply that says a feed is empty.

Counting who is nearby would let a member probe for one person. So this reads only the member's own profile and a
census: rounded shares over the whole service, taken once a day, and only of a large one.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from math import prod
from typing import Any

import msgspec
import numpy as np

from cmb.redis.client import get_bulk_client, get_client
from cmb.redis.scripts import execute
from cmb.sql import Statement
from matching.people.attributes import dealbreakers, definitions
from matching.people.attributes.definitions import Definition, Kind
from matching.people.indexing import last_profile_id
from matching.people.preferences import FARTHEST_KM, GENDERS, YOUNGEST, age, today

KEY = "census"
SAMPLE = 20_000
SMALLEST_CENSUS = 1000
FEWEST_ANSWERS = 200
QUANTILES = np.linspace(0.05, 0.95, 19)
# A distance counts by its share of the area within this.
TOWN_KM = 50

_sample = Statement(
    "SELECT gender, born, shown_attributes_json FROM people_profile WHERE id IN INTEGERS(:ids) AND status = 'active'"
    " AND NOT held"
)
_own = Statement(
    "SELECT seeks, min_age, max_age, max_distance_km, dealbreakers_json FROM people_profile WHERE id = :viewer"
)


class Census(msgspec.Struct):
    """The defaults are guesses, for a service with no census."""

    genders: dict[str, float] = msgspec.field(default_factory=lambda: {"woman": 0.48, "man": 0.48, "nonbinary": 0.04})
    ages: list[int] = msgspec.field(default_factory=lambda: list(range(YOUNGEST + 1, 57, 2)))
    answered: dict[str, float] = {}
    # Among those who answered.
    options: dict[str, dict[str, float]] = {}
    numbers: dict[str, list[int]] = {}


def tightest_preference(viewer: int) -> str | None:
    """A field of `me/`, `age` for the range, or `dealbreakers.KEY`. None if there is nothing to loosen."""
    held = execute(get_client(), "GET", KEY)
    census = msgspec.json.decode(held, type=Census) if held else Census()
    ((seeks, min_age, max_age, km, wishes),) = _own.rows(viewer=viewer)
    shares = {"max_distance_km": min(0.99, (km / TOWN_KM) ** 2) if km < FARTHEST_KM else 1}
    shares["age"] = _within(census.ages, min_age, max_age)
    # Whom someone seeks is no setting to loosen, unless hardly anyone is of that gender.
    if (share := sum(census.genders[name] for name, bit in GENDERS.items() if seeks & bit)) < 0.1:
        shares["seeks"] = share
    if wishes != "{}":
        current = definitions.current()
        for key, wish in dealbreakers.in_force(viewer, wishes, current).items():
            shares[f"dealbreakers.{key}"] = _share_meeting(wish, current.attributes[key], census)
    tightest = min(shares, key=shares.__getitem__)
    return tightest if shares[tightest] < 1 else None


def take_census() -> None:
    last = last_profile_id()
    rows = _sample.rows(ids=(1 + np.random.default_rng().choice(last, min(last, SAMPLE), replace=False)).tolist())
    if len(rows) < SMALLEST_CENSUS:
        get_bulk_client().unlink(KEY)
        return
    genders, answers = Counter(row[0] for row in rows), defaultdict(list)
    for *_, shown in rows:
        for key, answer in msgspec.json.decode(shown).items():
            answers[key].append(answer)
    census = Census(
        {name: round(genders[bit] / len(rows), 2) for name, bit in GENDERS.items()},
        _quantiles([age(row[1], today()) for row in rows]),
    )
    for key, attribute in definitions.current().attributes.items():
        given = answers[key]
        census.answered[key] = round(len(given) / len(rows), 2)
        if len(given) < FEWEST_ANSWERS or attribute.kind == Kind.TEXT:
            continue
        if attribute.kind == Kind.NUMBER:
            census.numbers[key] = _quantiles(given)
        else:
            chosen = Counter(one for answer in given for one in ([answer] if isinstance(answer, str) else answer))
            census.options[key] = {one: round(chosen[one] / len(given), 2) for one in attribute.options}
    get_bulk_client().set(KEY, msgspec.json.encode(census))


def _share_meeting(wish: dict[str, Any], attribute: Definition, census: Census) -> float:
    if attribute.kind == Kind.NUMBER:
        least, most = attribute.min or 0, attribute.max or 0
        quantiles = census.numbers.get(attribute.key) or _quantiles([least, most])
        meeting = _within(quantiles, wish.get("min", least), wish.get("max", most))
    else:
        known = census.options.get(attribute.key, {})
        each = [known.get(one, 1 / len(attribute.options)) for one in wish["any_of"]]
        meeting = min(1, sum(each)) if attribute.kind == Kind.CHOICE else 1 - prod(1 - one for one in each)
    answered = census.answered.get(attribute.key, 0.75)
    return float(answered * meeting + (1 - answered) * wish["unanswered"])


def _quantiles(values: list[int]) -> list[int]:
    return list(np.quantile(values, QUANTILES).round().astype(int).tolist())


def _within(quantiles: list[int], low: int, high: int) -> float:
    return (1 + bisect_right(quantiles, high) - bisect_left(quantiles, low)) / (1 + len(quantiles))
