from datetime import timedelta

import pytest
import time_machine

from matching.feed import allowance
from matching.feed.models import AllowanceDay, FeedSettings
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")


@pytest.fixture
def clock():
    with time_machine.travel("2030-05-01 16:30 +0000", tick=False) as clock:
        yield clock


def test_changing_zone_renews_neither_allowance(clock):
    FeedSettings.objects.create(pk=1, daily_cards=1, daily_likes=1)
    viewer, first, second = crowd(3)
    viewer.like(first)
    clock.shift(timedelta(hours=3))
    viewer.change(timezone="America/Los_Angeles")  # Where noon was half an hour ago.
    refused = viewer.decide(second, "like")
    assert (refused.status_code, int(refused["Retry-After"])) == (429, 16.5 * 3600 + 1)
    assert viewer.get("feed/")["empty_reason"] == "allowance_spent"
    clock.shift(timedelta(hours=16.5))
    assert viewer.feed() == [second.id]
    viewer.like(second)


def test_chasing_noon_round_the_world_gives_one_allowance_a_day(clock):
    FeedSettings.objects.create(pk=1, daily_likes=1)
    viewer, others = person(), crowd(8)
    for hour in range(17, 17 + 66, 3):  # Until 08:30 on 4 May: three days have begun.
        viewer.change(timezone=f"Etc/GMT{hour % 24 - 12:+d}")
        clock.shift(timedelta(hours=1))
        if viewer.decide(others[-1], "like").status_code == 200:
            others.pop()
        clock.shift(timedelta(hours=2))
    assert 5 <= len(others) <= 6


def test_day_follows_the_clocks_when_they_change(clock):
    FeedSettings.objects.create(pk=1, daily_likes=1)
    clock.move_to("2031-03-08 17:00 +0000")
    viewer, *others = crowd(3, timezone="America/New_York")
    viewer.like(others[0])
    clock.shift(timedelta(hours=23))
    viewer.like(others[1])
    allowance.forget_past_days()
    assert AllowanceDay.objects.count() == 1
    clock.shift(timedelta(days=4))
    allowance.forget_past_days()
    assert not AllowanceDay.objects.exists()
