"""The daily allowances that staff may set. A member's day runs from noon to noon in their own time zone."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from django.utils import timezone

from cmb.errors import ThrottledError
from cmb.sql import Statement, lock_pair
from matching.decisions.models import Decision, Verdict
from matching.people.models import Profile

_daily_likes = Statement("SELECT daily_likes FROM feed_feedsettings WHERE daily_likes IS NOT NULL")


def last_noon(zone: str, now: datetime) -> datetime:
    local = now.astimezone(ZoneInfo(zone))
    noon = local.replace(hour=12, minute=0, second=0, microsecond=0)
    return noon if noon <= local else noon - timedelta(days=1)


def cards_left(viewer: int, daily_cards: int) -> int:
    return daily_cards - _count_since(viewer, _day_began(viewer), Verdict.SEEN, Verdict.PASS, Verdict.LIKE)


def like_spender(viewer: int) -> Callable[[], None] | None:
    """What to call in the transaction that has written a like, if likes are rationed."""
    for (daily_likes,) in _daily_likes.rows():
        return partial(_spend_like, viewer, daily_likes)
    return None


def _spend_like(viewer: int, daily_likes: int) -> None:
    lock_pair(viewer, viewer)  # Likes sent at once must not all take the last one.
    began = _day_began(viewer)
    if _count_since(viewer, began, Verdict.LIKE) > daily_likes:
        wait = (began + timedelta(days=1)).timestamp() - timezone.now().timestamp()
        raise ThrottledError(
            "Today's likes are spent. More come at noon.", code="likes_spent", retry_after=int(wait) + 1
        )


def _day_began(viewer: int) -> datetime:
    return last_noon(Profile.objects.values_list("timezone", flat=True).get(pk=viewer), timezone.now())


def _count_since(viewer: int, moment: datetime, *verdicts: Verdict) -> int:
    return Decision.objects.filter(viewer=viewer, verdict__in=verdicts, at__gte=moment).count()
