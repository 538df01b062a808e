"""The daily allowances: those of a member's plan or, if they have none, of the feed settings.

A member's day runs from noon to noon in their own time zone.
A day that has begun runs to its end wherever they go, and the next is no shorter for the change of zone.

The ceilings stand above all of those, against scripts. They run over 24 hours, and `me/` does not show them.
"""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils import timezone

from cmb.errors import ForbiddenError, ThrottledError
from cmb.sql import Statement, timestamp
from matching.decisions.likes import UNKNOWN_ROOM, LikeLimit
from matching.decisions.models import Decision, Verdict
from matching.feed.models import AllowanceDay
from matching.people.models import Profile
from matching.people.plans import terms
from matching.screening.holds import UnderReviewError

DAY = timedelta(days=1)


class Limits(NamedTuple):
    daily_cards: int | None
    daily_likes: int | None


class Left(NamedTuple):
    cards_left: int | None = None
    likes_left: int | None = None
    renews_at: datetime | None = None


def limit_sql(column: str, member: str) -> str:
    """NULL is no limit."""
    own = terms.term_sql(f"COALESCE({column}, -1)", member, otherwise=f"(SELECT {column} FROM feed_feedsettings)")
    return f"NULLIF({own}, -1)"


_limits = Statement(f"SELECT {', '.join(limit_sql(column, ':viewer') for column in Limits._fields)}")


def _withdrawn_sql(member: str, since: str) -> str:
    """A like stays spent, or withdrawing would be a way round every limit."""
    return f"(SELECT COUNT(*) FROM decisions_decision WHERE viewer_id = {member} AND withdrawn AND at >= {since})"


# Of `v`, at the `timestamp` `:now`. Someone with an id from a file was a member before they were loaded.
IS_NEW_SQL = "(v.external_id = v.public_id AND v.created_at > DAYS_BEFORE(:now, 1))"
_BELOW_CEILING_SQL = f"""NULLIF(CAST(CASE WHEN {IS_NEW_SQL} THEN :first_ceiling ELSE :ceiling END AS integer), 0)
    - (SELECT COUNT(*) FROM (SELECT 1 FROM decisions_decision WHERE viewer_id = v.id AND verdict = {Verdict.LIKE}
        AND at > DAYS_BEFORE(:now, 1) AND NOT free LIMIT :ceiling) liked)
    - {_withdrawn_sql("v.id", "DAYS_BEFORE(:now, 1)")}"""


def _likes_spent_sql(member: str, since: str) -> str:
    return f"""(SELECT COUNT(*) + {_withdrawn_sql(member, since)} FROM decisions_decision
        WHERE viewer_id = {member} AND verdict = {Verdict.LIKE} AND at >= {since} AND NOT free)"""


_likes_spent = Statement(f"SELECT {_likes_spent_sql(':viewer', ':began')}")
_LIKES_LEFT_SQL = f"""(SELECT CASE WHEN daily IS NOT NULL THEN COALESCE((
        SELECT daily - {_likes_spent_sql("v.id", "today.began")}
        FROM feed_allowanceday today WHERE today.profile_id = v.id AND today.ends > :now), {UNKNOWN_ROOM}) END
    FROM (SELECT {limit_sql("daily_likes", "v.id")} AS daily LIMIT 1) plan)"""


def ceiling(usual: int, *, is_new: bool) -> int:
    """0 is none."""
    return min(usual, max(1, usual * settings.FIRST_DAY_PERCENT // 100)) if is_new else usual


def ceiling_parameters() -> dict[str, Any]:
    return {"ceiling": settings.LIKES_CEILING, "first_ceiling": ceiling(settings.LIKES_CEILING, is_new=True)}


def ceiling_reached() -> ThrottledError:
    message = "You have sent a great many likes. Try again later."
    return ThrottledError(message, code="ceiling_reached", retry_after=3600)


def limits_of(viewer: int) -> Limits:
    return Limits(*_limits.rows(viewer=viewer)[0])


def left_today(viewer: int) -> Left:
    """Only looks: it begins no day."""
    cards, likes = limits_of(viewer)
    if cards is None and likes is None:
        return Left()
    day = _present_day(viewer, begin=False)
    return Left(
        None if cards is None else max(0, cards - _cards_spent(viewer, day)),
        None if likes is None else max(0, likes - _likes_spent.rows(viewer=viewer, began=timestamp(day.began))[0][0]),
        day.ends,
    )


def last_noon(zone: str, now: datetime) -> datetime:
    local = now.astimezone(ZoneInfo(zone))
    noon = local.replace(hour=12, minute=0, second=0, microsecond=0)
    return noon if noon <= local else noon - DAY


def cards_left(viewer: int, daily_cards: int) -> int:
    return daily_cards - _cards_spent(viewer, _present_day(viewer, begin=True))


def forget_past_days() -> None:
    """Those that ended so long ago that they cannot overlap the next."""
    AllowanceDay.objects.filter(ends__lt=timezone.now() - 2 * DAY).delete()


def _likes_are_spent(viewer: int) -> ThrottledError:
    wait = (_present_day(viewer, begin=False).ends - timezone.now()).total_seconds()
    return ThrottledError("Today's likes are spent. More come at noon.", code="likes_spent", retry_after=int(wait) + 1)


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


def _cards_spent(viewer: int, day: AllowanceDay) -> int:
    verdicts = Verdict.REOPENED, Verdict.SEEN, Verdict.PASS, Verdict.LIKE
    return Decision.objects.filter(viewer=viewer, verdict__in=verdicts, at__gte=day.began).count()


def _phone_is_required(_: int) -> ForbiddenError:
    return ForbiddenError("Verify your phone number before you like anyone.", code="phone_required")


# A like that several of them refuse gets the first one's error.
LIKE_LIMITS = (
    LikeLimit("CASE WHEN v.held THEN 0 END", lambda _: UnderReviewError(), spares_answers=False),
    LikeLimit("CASE WHEN v.needs_phone THEN 0 END", _phone_is_required, spares_answers=False),
    LikeLimit(_BELOW_CEILING_SQL, lambda _: ceiling_reached(), ceiling_parameters),
    LikeLimit(_LIKES_LEFT_SQL, _likes_are_spent, prepare=partial(_present_day, begin=True)),
)
