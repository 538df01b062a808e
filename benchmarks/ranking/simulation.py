"""Thirty days of a market.

Every policy meets the same people, who visit on the same days and would decide the same way. All get the feed's own
help: admirers come early, nobody is shown twice, and nearby people follow when a list ends.
"""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import time_machine
from django.db import transaction
from django.utils import timezone

from benchmarks.ranking.baselines import Baseline
from benchmarks.ranking.feeds import ArrayFeed, ProductFeed
from benchmarks.ranking.world import DAYS, OURS, Flags, Population
from cmb.durability import repair
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Decision, Match
from matching.feed.models import Recommender
from matching.learning.training import train
from matching.people.models import Profile, Status
from matching.people.services import create_profile, update_profile

# The product draws lots by the date.
FIRST_DAY = datetime(2026, 3, 2, tzinfo=UTC)


@time_machine.travel(FIRST_DAY)
@transaction.atomic
def create_profiles(population: Population) -> None:
    """They serve every population of the same size. Profile ids are rows plus one."""
    usual: dict[str, Any] = {"name": "Invented", "birth_date": date(1995, 1, 1), "max_distance_km": 100}
    for gender, (latitude, longitude) in zip(population.genders.tolist(), population.places.tolist(), strict=True):
        create_profile(gender=gender, seeks=3 - gender, latitude=latitude, longitude=longitude, **usual)


def simulate(population: Population, policy: str, cards: int, *, on_arrays: bool) -> dict[str, float]:
    feed = (ArrayFeed if on_arrays else ProductFeed)(population, cards)
    baseline = None if policy == OURS else Baseline(policy, population)
    for day in range(DAYS):
        if baseline and on_arrays:
            feed.visit_all(day, baseline.lists(day, feed.decided))
            continue
        with time_machine.travel(FIRST_DAY + timedelta(days=day)):
            if day:
                _join_and_leave(*population.active[day - 1 : day + 1])
            else:
                _start_afresh(population.active[0])
            if not baseline:
                train()
            with transaction.atomic():
                feed.visit_all(day, baseline.lists(day, feed.decided) if baseline else None)
                visitors = (population.visitors[day] + 1).tolist()
                Profile.objects.filter(pk__in=visitors).update(last_active=timezone.now())
    liked = feed.decided & population.would_like
    matched = liked & liked.T
    return {"matches": int(matched.sum()) // 2, "percent_matched": float(100 * matched.any(axis=1).mean())}


def _join_and_leave(before: Flags, active: Flags) -> None:
    for row in np.flatnonzero(active != before).tolist():
        update_profile(row + 1, paused=not active[row])


def _start_afresh(active: Flags) -> None:
    """Those who are yet to join wait as paused profiles."""
    for model in (Match, Decision, Recommender):
        model.objects.all().delete()
    Profile.objects.update(status=Status.PAUSED, last_active=None)
    Profile.objects.filter(pk__in=(np.flatnonzero(active) + 1).tolist()).update(status=Status.ACTIVE)
    get_bulk_client().flushall()
    repair.rebuild_indexes(report=lambda _: None)
