"""Giving members plans. Each word says when it was true, and the latest stands, in whatever order they arrive."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypedDict

from django.db import transaction
from django.utils import timezone

from cmb import events
from cmb.errors import DomainError
from cmb.sql import insert_many, timestamp
from matching.people.events import PlansChanged
from matching.people.models import Membership, Plan, Profile, Status

# A word from further ahead would outrank every correction until then.
CLOCK_SKEW = timedelta(minutes=5)
ANNOUNCED_AT_ONCE = 1000

_FOR_GOOD = datetime.max.replace(tzinfo=UTC)
_COLUMNS = ("profile_id", "plan_id", "until", "as_of", "ends_unannounced")
_REPLACING = "ON CONFLICT (profile_id) DO UPDATE SET " + ", ".join(f"{one} = excluded.{one}" for one in _COLUMNS[1:])


class Grant(NamedTuple):
    plan_id: int | None
    until: datetime | None
    as_of: datetime

    def rank(self) -> tuple[datetime, bool, datetime, int]:
        """Of two from the same instant, the one that lasts longer stands."""
        return self.as_of, self.plan_id is not None, self.until or _FOR_GOOD, self.plan_id or 0


def set_plan(member: int, plan: str | None, *, until: datetime | None, as_of: datetime) -> bool:
    """`plan` is a key, or None to end theirs. False if this is a repeat, a later word stands, or they are deleted."""
    if as_of > timezone.now() + CLOCK_SKEW:
        raise DomainError("This time is in the future.", field="as_of")
    if plan is None:
        return bool(set_plans({member: Grant(None, None, as_of)}))
    known = dict(Plan.objects.values_list("key", "pk"))
    if plan not in known:
        raise DomainError(f"There is no such plan. These exist: {', '.join(known) or 'none'}.", field="plan")
    return bool(set_plans({member: Grant(known[plan], until, as_of)}))


@transaction.atomic
def set_plans(grants: Mapping[int, Grant]) -> int:
    """By member. Returns how many were news."""
    # Erasure takes the same lock, so nothing is written after it.
    present = Profile.objects.select_for_update(no_key=True).filter(pk__in=grants).exclude(status=Status.DELETED)
    members = list(present.order_by("pk").values_list("pk", flat=True))
    stored = Membership.objects.filter(pk__in=members).values_list("pk", *Grant._fields)
    standing = {row[0]: Grant(*row[1:]).rank() for row in stored}
    news = {one: grants[one] for one in members if one not in standing or grants[one].rank() > standing[one]}
    if news:
        rows = [
            (member, plan, until and timestamp(until), timestamp(as_of), until is not None)
            for member, (plan, until, as_of) in news.items()
        ]
        insert_many(Membership, _COLUMNS, rows, _REPLACING)
        events.publish(PlansChanged(tuple(news)))
    return len(news)


def overrule(member: int, plan_id: int | None, until: datetime | None) -> None:
    """For staff, whose word is the latest even if the last one came from a clock that runs ahead."""
    last = Membership.objects.filter(pk=member).values_list("as_of", flat=True)
    as_of = max([timezone.now(), *(one + timedelta.resolution for one in last)])
    set_plans({member: Grant(plan_id, until if plan_id else None, as_of)})


def announce_ended() -> None:
    """For what is stored because of a plan. Whatever reads `terms` needs no telling."""
    due = Membership.objects.filter(ends_unannounced=True, until__lte=timezone.now())
    while members := list(due.values_list("pk", flat=True)[:ANNOUNCED_AT_ONCE]):
        with transaction.atomic():
            due.filter(pk__in=members).update(ends_unannounced=False)
            events.publish(PlansChanged(tuple(members)))


class Described(TypedDict):
    plan: str | None
    until: datetime | None
    as_of: datetime


def describe(member: int) -> Described | None:
    """The latest word, whether or not its plan has ended."""
    for plan, until, as_of in Membership.objects.filter(pk=member).values_list("plan__key", "until", "as_of"):
        return {"plan": plan, "until": until, "as_of": as_of}
    return None


def erase(member: int) -> None:
    Membership.objects.filter(pk=member).delete()
