from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.dispatch import receiver
from django.utils import timezone
from redis import RedisError

from cmb import personal_data
from cmb.queue.jobs import batch_job, job, periodic
from matching.feed.serving import feed_ran_dry
from matching.people.models import Profile, Status
from matching.staff.figures.rollup import roll_up
from matching.staff.models import EmptyFeed, Note


# Every time zone's noon, when the service is busiest, falls on the hour or at 15 or 30 minutes past it.
@periodic("figures.hourly", every=timedelta(hours=1), offset=timedelta(minutes=45), queue="figures")
def ask_for_figures() -> None:
    refresh_figures.enqueue("")


# Staff can ask too. Being one item, two roll-ups never run at once.
@job("figures.refresh", queue="figures")
def refresh_figures(_: str) -> None:
    roll_up()


@receiver(feed_ran_dry)
def notice_empty_feed(viewer: int, reason: str, **_: Any) -> None:
    """Through the queue, so that reading a feed never waits for a write to SQL."""
    with suppress(RedisError):
        record_empty_feeds.enqueue(f"{viewer} {timezone.now().date()} {reason}")


@batch_job("figures.empty_feeds", queue="figures")
def record_empty_feeds(items: list[str]) -> None:
    feeds = [EmptyFeed(profile_id=int(who), date=day, reason=reason) for who, day, reason in map(str.split, items)]
    members = Profile.objects.filter(pk__in=[feed.profile_id for feed in feeds]).exclude(status=Status.DELETED)
    remaining = set(members.values_list("pk", flat=True))
    EmptyFeed.objects.bulk_create([feed for feed in feeds if feed.profile_id in remaining], ignore_conflicts=True)


@personal_data.exporter("empty_feeds")
def export_empty_feeds(profile_id: int) -> Any:
    return list(EmptyFeed.objects.filter(profile=profile_id).order_by("date").values("date", "reason"))


@personal_data.eraser("staff records")
def erase_staff_records(profile_id: int) -> None:
    EmptyFeed.objects.filter(profile=profile_id).delete()
    Note.objects.filter(profile=profile_id).delete()
