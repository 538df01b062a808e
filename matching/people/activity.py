"""How lately a member was here. Those who were here this fortnight and have a photo are *prominent*."""

from datetime import UTC, datetime, timedelta

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from cmb.sql import timestamp
from matching.people.models import Profile

RECENT = timedelta(days=14)

# Of the profile `c`. Someone who has never been here counts from when they were added. `:recent` is `recent()`.
LAST_HERE_SQL = "COALESCE(c.last_active, c.created_at)"
PROMINENT_SQL = f"({LAST_HERE_SQL} > :recent AND c.photo_keys <> '')"


def recent() -> str:
    return timestamp(datetime.now(UTC) - RECENT)


def away_between(least: timedelta, most: timedelta) -> QuerySet[Profile]:
    now = datetime.now(UTC)
    profiles = Profile.objects.alias(last_here=Coalesce("last_active", "created_at"))
    return profiles.filter(last_here__range=(now - most, now - least))
