from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from cmb.sql import Statement
from matching.learning.numeric import pools
from matching.learning.numeric.choices import Choices
from matching.people import grid
from matching.people.conditions import Bits, Range, Value
from matching.people.indexing import active_traits
from matching.people.models import Profile
from matching.people.preferences import CONDITIONS, column, conditions_sql, suit_each_other, today

pytestmark = pytest.mark.django_db

PEOPLE = 120


def high_bit(name):
    sql = f"(CAST(1 AS bigint) << (50 + {{person}}.{name} % 7))"
    return Value(sql, lambda people, _: np.uint64(1) << (50 + people[name] % 7).astype("u8"), np.dtype("u8"))


REFUSAL = Bits("the {seeker} does not refuse the {sought}", high_bit("cell"), high_bit("born"), refusal=True)
WIDE_RANGE = Range("the {sought} suits the {seeker}", column("max_age"), column("min_age"), column("max_distance_km"))


def invent(random):
    """Birthdays fall around today, and ages on the ends of ranges."""
    for _ in range(PEOPLE):
        day = datetime.now(UTC).date() + timedelta(days=int(random.integers(-1, 2)))
        born = date(day.year - int(random.integers(24, 31)), day.month, 1) + timedelta(days=day.day - 1)
        yield Profile.objects.create(
            name="Invented",
            gender=int(random.choice([1, 2, 4])),
            seeks=int(random.integers(1, 8)),
            birth_date=born,
            min_age=int(random.integers(22, 28)),
            max_age=int(random.integers(27, 33)),
            max_distance_km=int(random.choice([5, 30, 260])),
            latitude=random.uniform(38.5, 38.9),
            longitude=random.uniform(-9.3, -8.9),
        )


def by_sql(conditions):
    rule = " AND ".join(conditions_sql(conditions).values())
    return set(Statement(f"SELECT v.id, c.id FROM people_profile v, people_profile c WHERE {rule}").rows(today=today()))


def by_numpy(people, conditions):
    viewers, candidates = np.nonzero(suit_each_other(people[:, None], people[None, :], conditions=conditions))
    return set(zip(people["id"][viewers].tolist(), people["id"][candidates].tolist(), strict=True))


def by_compiled_loop(people, conditions):
    town, closed = (
        pools.Town(people, conditions),
        Choices(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.bool_)).by_viewer(len(people) + 1),
    )
    return {
        (int(town.ids[row]), int(town.ids[other]))
        for tile in town.tiles
        for row, pool in zip(town.rows_of(tile), town.pools(tile, len(people), closed), strict=True)
        for other in pool[pool != pools.NOBODY]
    }


def accepts(seeker, sought):
    now, born = datetime.now(UTC), sought.birth_date
    years = now.year - born.year - ((now.month, now.day) < (born.month, born.day))
    km = grid.km_of_gap(float(grid.gap_between(seeker.cell, sought.cell)))
    return seeker.seeks & sought.gender and seeker.min_age <= years <= seeker.max_age and km <= seeker.max_distance_km


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(3))
def test_the_three_forms_agree_also_on_added_conditions(seed):
    people = active_traits([profile.pk for profile in invent(np.random.default_rng(seed))])
    counts = []
    for conditions in [(), CONDITIONS, (*CONDITIONS, REFUSAL), (*CONDITIONS, REFUSAL, WIDE_RANGE)]:
        pairs = by_sql(conditions)
        assert pairs == by_numpy(people, conditions) == by_compiled_loop(people, conditions)
        counts.append(len(pairs))
    assert counts[0] > counts[1] > counts[2] > counts[3] > 0


@pytest.mark.thorough
def test_the_rule_is_gender_age_and_distance_both_ways():
    profiles = list(invent(np.random.default_rng(7)))
    expected = {(a.pk, b.pk) for a in profiles for b in profiles if a != b and accepts(a, b) and accepts(b, a)}
    assert expected
    assert by_sql(CONDITIONS) == expected


def test_two_conditions_cannot_share_a_name():
    with pytest.raises(ValueError, match="name of its own"):
        conditions_sql([REFUSAL, REFUSAL])
