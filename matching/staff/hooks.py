from typing import Any

from django.utils import timezone

from cmb import personal_data
from cmb.events import Delivery, subscriber
from matching.feed.events import FeedRanDry
from matching.staff import jobs
from matching.staff.models import EmptyFeed, Note

personal_data.not_exported(Note, because="A moderator's note may tell who complained.")


@subscriber("staff.count_empty_feed", FeedRanDry, delivery=Delivery.BEST_EFFORT)
def count_empty_feed(dry: FeedRanDry) -> None:
    """Through the queue, so that reading a feed never waits for a write to SQL."""
    jobs.record_empty_feeds.enqueue(f"{dry.viewer} {timezone.now().date()} {dry.reason}")


@personal_data.exporter("empty_feeds", EmptyFeed)
def export_empty_feeds(profile_id: int) -> Any:
    return list(EmptyFeed.objects.filter(profile=profile_id).order_by("date").values("date", "reason"))


@personal_data.eraser("staff records", EmptyFeed, Note)
def erase_staff_records(profile_id: int) -> None:
    EmptyFeed.objects.filter(profile=profile_id).delete()
    Note.objects.filter(profile=profile_id).delete()
