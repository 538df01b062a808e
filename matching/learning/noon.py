"""The noon batch: fresh lists by noon in each member's time zone, and then a notification."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from matching.chat.notifications import notify
from matching.feed.allowance import last_noon
from matching.learning.models import NoonBatch
from matching.people.models import Profile, Status

BEGINS_BEFORE = timedelta(hours=3)
ENDS_BEFORE = timedelta(minutes=20)
SLOTS = 160
# Anyone away for longer gets fresh lists when they come back, and no daily notification.
ACTIVE_WITHIN = timedelta(days=30)
TOO_LATE_TO_ANNOUNCE = timedelta(hours=2)
KEPT = timedelta(days=7)
NOTIFIED_AT_ONCE = 500


def unplanned() -> list[tuple[str, datetime]]:
    """The time zones whose noon is near and has no batch yet, each with that noon."""
    now = timezone.now()
    NoonBatch.objects.filter(noon__lt=now - KEPT).delete()
    planned = set(NoonBatch.objects.filter(noon__gt=now - timedelta(days=1)).values_list("zone", "noon"))
    zones = _members().values_list("timezone", flat=True).distinct()
    noons = [(zone, last_noon(zone, now + BEGINS_BEFORE).astimezone(UTC)) for zone in zones]
    return [(zone, noon) for zone, noon in noons if noon > now and (zone, noon) not in planned]


def schedule(zone: str, noon: datetime) -> Iterator[tuple[datetime, dict[str, float]]]:
    """The zone's members, spread evenly over the time that is left, with the time of their last visit as priority."""
    now = timezone.now()
    span = max(noon - ENDS_BEFORE - now, timedelta(0))
    members = _members().filter(timezone=zone).values_list("pk", Coalesce("last_active", "created_at"))
    listed = [(str(person), visit.timestamp()) for person, visit in members]
    for slot in range(min(SLOTS, len(listed))):
        yield now + span * slot / SLOTS, dict(listed[slot::SLOTS])


def announce(batch: NoonBatch) -> None:
    if timezone.now() > batch.noon + TOO_LATE_TO_ANNOUNCE:
        return
    day = batch.noon.astimezone(ZoneInfo(batch.zone)).date().isoformat()
    members = list(_members().filter(timezone=batch.zone).values_list("pk", flat=True))
    for start in range(0, len(members), NOTIFIED_AT_ONCE):
        with transaction.atomic():
            notify(members[start : start + NOTIFIED_AT_ONCE], "noon_batch", f"noon:{day}", {"date": day})


def _members() -> QuerySet[Profile]:
    since = timezone.now() - ACTIVE_WITHIN
    recent = Q(last_active__gte=since) | Q(last_active=None, created_at__gte=since)
    return Profile.objects.filter(recent, status=Status.ACTIVE)
