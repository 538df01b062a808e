from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from matching.chat.models import Notification
from matching.feed.selection import CardSelector
from matching.learning import jobs, noon
from matching.learning.models import NoonBatch
from matching.learning.training import train
from matching.people.models import Profile
from tests.matching.learning.towns import listed, residents, two_crowds
from tests.people import crowd

pytestmark = pytest.mark.usefixtures("town")


@pytest.mark.parametrize(
    ("zone", "moment"),
    [
        ("America/New_York", "2027-03-13T17:00Z"),
        ("America/New_York", "2027-03-14T16:00Z"),  # The clocks went forward that night.
        ("Asia/Kathmandu", "2027-03-14T06:15Z"),
        ("Pacific/Kiritimati", "2027-03-13T22:00Z"),
    ],
)
def test_each_zone_is_planned_once_in_the_hours_before_its_noon(zone, moment):
    moment = datetime.fromisoformat(moment)
    residents(1, timezone=zone, last_active=moment)
    for minutes_before, batches in ((200, 0), (170, 1), (160, 1), (-10, 1)):
        with time_machine.travel(moment - timedelta(minutes=minutes_before)):
            jobs.plan_noon()
        assert [batch.noon for batch in NoonBatch.objects.all()] == [moment] * batches


def test_the_work_is_spread_evenly_and_ends_before_noon():
    people = residents(480)
    moment = timezone.now() + timedelta(hours=3)
    slots = list(noon.schedule("UTC", moment))
    assert sorted(int(one) for _, members in slots for one in members) == [one.pk for one in people]
    assert {len(members) for _, members in slots} == {3}
    assert moment - timedelta(minutes=25) < slots[-1][0] < moment - timedelta(minutes=15)


@pytest.mark.thorough
def test_planning_schedules_refills_that_renew_lists():
    people = two_crowds()
    train()
    newcomer = residents(1)[0]
    with time_machine.travel((datetime.now(UTC) + timedelta(days=1)).replace(hour=10)):
        jobs.plan_noon()
    assert jobs.refill_for_noon.structure.counts().scheduled == len(people) + 1
    assert jobs.announce_noon.structure.counts().scheduled == 1
    jobs.refill_for_noon([str(people[0].pk)])
    assert newcomer.pk in listed(people[0])


def test_the_batch_deals_decks_even_without_a_model_and_leaves_a_visit_alone(monkeypatch):
    expected, visiting, *_ = crowd(50)
    cursor = visiting.get("feed/?limit=5")["next"]
    jobs.refill_for_noon([str(expected.pk), str(visiting.pk)])
    monkeypatch.setattr(CardSelector, "deal", None)
    assert len(expected.feed(20)) == 20
    assert len(visiting.get(cursor)["results"]) == 5


def test_active_members_of_the_zone_are_told_once():
    here, paused, away = residents(3, timezone="Europe/Paris")
    residents(1, timezone="Asia/Tokyo")
    Profile.objects.filter(pk=paused.pk).update(status="paused")
    Profile.objects.filter(pk=away.pk).update(last_active=timezone.now() - timedelta(days=40))
    stale = NoonBatch.objects.create(zone="Europe/Paris", noon=timezone.now() - timedelta(hours=5))
    jobs.announce_noon(str(stale.pk))
    assert not Notification.objects.exists()
    batch = NoonBatch.objects.create(zone="Europe/Paris", noon=timezone.now())
    for _ in range(2):
        jobs.announce_noon(str(batch.pk))
    assert list(Notification.objects.values_list("owner", "kind")) == [(here.pk, "noon_batch")]
