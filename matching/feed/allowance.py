"""The daily allowances that staff may set. A member's day runs from noon to noon in their own time zone.

A day that has begun runs to its end wherever they go, and the next is no shorter for the change of zone.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from django.utils import timezone

from cmb.errors import ThrottledError
from cmb.sql import Statement, lock_pair
from matching.decisions.models import Decision, Verdict
from matching.feed.models import AllowanceDay
from matching.people.models import Profile

DAY = timedelta(days=1)

_daily_likes = Statement("SELECT daily_likes FROM feed_feedsettings WHERE daily_likes IS NOT NULL")


def last_noon(zone: str, now: datetime) -> datetime:
    local = now.astimezone(ZoneInfo(zone))
    noon = local.replace(hour=12, minute=0, second=0, microsecond=0)
    return noon if noon <= local else noon - DAY


def cards_left(viewer: int, daily_cards: int, *, begin_day: bool = True) -> int:
    began = _present_day(viewer, begin=begin_day).began
    return daily_cards - _count_since(viewer, began, Verdict.SEEN, Verdict.PASS, Verdict.LIKE)


def like_spender(viewer: int) -> Callable[[], None] | None:
    """What to call in the transaction that has written a like, if likes are rationed."""
    for (daily_likes,) in _daily_likes.rows():
        # The day begins outside that transaction, which a refusal rolls back.
        return partial(_spend_like, viewer, daily_likes, _present_day(viewer, begin=True))
    return None


def forget_past_days() -> None:
    """Those that ended so long ago that they cannot overlap the next."""
    AllowanceDay.objects.filter(ends__lt=timezone.now() - 2 * DAY).delete()


def _spend_like(viewer: int, daily_likes: int, day: AllowanceDay) -> None:
    lock_pair(viewer, viewer)  # Likes sent at once must not all take the last one.
    if _count_since(viewer, day.began, Verdict.LIKE) > daily_likes:
        wait = (day.ends - timezone.now()).total_seconds()
        raise ThrottledError(
            "Today's likes are spent. More come at noon.", code="likes_spent", retry_after=int(wait) + 1
        )


def _present_day(viewer: int, *, begin: bool) -> AllowanceDay:
    now, last = timezone.now(), AllowanceDay.objects.filter(pk=viewer).first()
    if last and now < last.ends:
        return last
    noon = last_noon(Profile.objects.values_list("timezone", flat=True).get(pk=viewer), now)
    day = AllowanceDay(profile_id=viewer, began=noon.astimezone(UTC), ends=(noon + DAY).astimezone(UTC))
    if last and day.began < last.ends:
        day.began, day.ends = last.ends, (noon + 2 * DAY).astimezone(UTC)
    if not begin:
        return day
    # Of two requests that begin a day at once, the first decides.
    if last:
        AllowanceDay.objects.filter(pk=viewer, ends=last.ends).update(began=day.began, ends=day.ends)
    else:
        AllowanceDay.objects.bulk_create([day], ignore_conflicts=True)
    return AllowanceDay.objects.get(pk=viewer)


def _count_since(viewer: int, moment: datetime, *verdicts: Verdict) -> int:
    return Decision.objects.filter(viewer=viewer, verdict__in=verdicts, at__gte=moment).count()
