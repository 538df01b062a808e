"""Opening and closing holds. `Profile.held` is true while a hold that hides the profile is open."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cmb import events
from cmb.errors import ForbiddenError
from matching.people.events import CardChanged, Changed
from matching.people.models import PRESENT, Profile, Status
from matching.screening.events import Held, HoldClosed
from matching.screening.models import SENT, Hold, HoldKind, HoldStatus

# With this many notes and messages held, the account is too.
MOST_SENT = 3
# The reason of a message with no fault of its own, which goes out when its author mends their profile.
WAITS_FOR_PROFILE = "Your profile is waiting for a moderator."
CLOSED_KEPT_FOR = timedelta(days=90)


class UnderReviewError(ForbiddenError):
    code = "under_review"
    message = "Your profile is waiting for a moderator. You can like people again once it is released."


def open_holds(member: int) -> QuerySet[Hold]:
    return Hold.objects.filter(profile=member, status=HoldStatus.OPEN)


def hold_account(member: int, reason: str, *, key: str = "") -> Hold | None:
    """Hide a profile until a moderator looks. The member reads `reason`. A repeat with the same key does nothing."""
    return hold(member, HoldKind.CONDUCT, key, reason=reason)


@transaction.atomic
def hold(member: int, kind: HoldKind, key: str, **details: Any) -> Hold | None:
    """Returns the open hold of this kind and key, or None for a deleted member."""
    if _locked_status(member) == Status.DELETED:
        return None
    opened, is_new = open_holds(member).get_or_create(profile_id=member, kind=kind, key=key, defaults=details)
    if is_new:
        events.publish(Held(opened.pk, member, kind.value))
        if kind not in SENT:
            _update_profile(member)
        elif open_holds(member).filter(kind__in=SENT).exclude(reason=WAITS_FOR_PROFILE).count() >= MOST_SENT:
            hold_account(member, "Several of your notes or messages were held.")
    return opened


def release(ids: Collection[int], *, by: User | None) -> int:
    """Show or deliver what was held, and count the holds that were still open."""
    return close(Hold.objects.filter(pk__in=ids), HoldStatus.RELEASED, by=by)


def uphold(ids: Collection[int], *, by: User | None) -> int:
    """Find against the author: what was held is never shown."""
    return close(Hold.objects.filter(pk__in=ids), HoldStatus.UPHELD, by=by)


@transaction.atomic
def close(holds: QuerySet[Hold], status: HoldStatus, *, by: User | None = None) -> int:
    closed = 0
    for one in holds.filter(status=HoldStatus.OPEN).order_by("profile", "pk"):
        _locked_status(one.profile_id)
        # Of two moderators, the first decides.
        if open_holds(one.profile_id).filter(pk=one.pk).update(status=status, closed_at=timezone.now(), closed_by=by):
            closed += 1
            if one.kind not in SENT:
                _update_profile(one.profile_id)
            events.publish(HoldClosed(one.pk, one.profile_id, one.kind, status.value))
    return closed


def release_waiting_messages(member: int) -> None:
    if not open_holds(member).exclude(kind__in=SENT).exists():
        close(open_holds(member).filter(kind=HoldKind.MESSAGE, reason=WAITS_FOR_PROFILE), HoldStatus.RELEASED)


def erase(member: int) -> None:
    """That their conduct awaited a moderator is kept, without the reason, for `follow_person`."""
    theirs = Hold.objects.filter(profile=member)
    theirs.exclude(kind=HoldKind.CONDUCT, status__in=(HoldStatus.OPEN, HoldStatus.WITHDRAWN)).delete()
    theirs.update(status=HoldStatus.WITHDRAWN, closed_at=timezone.now(), reason="", key="")


def follow_person(accounts: Collection[int]) -> None:
    """Deleting a held account and signing up again must not be a way past the moderator."""
    unjudged = Hold.objects.filter(
        profile__in=accounts,
        profile__status=Status.DELETED,
        kind=HoldKind.CONDUCT,
        status__in=(HoldStatus.OPEN, HoldStatus.WITHDRAWN),
    )
    present = Profile.objects.filter(pk__in=accounts, status__in=PRESENT).order_by("pk")
    if unjudged.exists() and (heirs := list(present.values_list("pk", flat=True))):
        unjudged.delete()
        for heir in heirs:
            hold_account(heir, "An earlier account was deleted while it waited for a moderator.", key="earlier account")


def drop_old() -> None:
    """Verdicts on a profile's texts and photos stay, so that the same ones are not asked about again."""
    closed = Hold.objects.exclude(status=HoldStatus.OPEN).filter(closed_at__lt=timezone.now() - CLOSED_KEPT_FOR)
    closed.exclude(kind__in=(HoldKind.PROFILE, HoldKind.PHOTO), status=HoldStatus.RELEASED).delete()


def _locked_status(member: int) -> str:
    return Profile.objects.select_for_update(no_key=True).values_list("status", flat=True).get(pk=member)


def _update_profile(member: int) -> None:
    held = open_holds(member).exclude(kind__in=SENT).exists()
    if Profile.objects.filter(pk=member).exclude(held=held).exclude(status=Status.DELETED).update(held=held):
        events.publish(Changed(member))
        events.publish(CardChanged(member, by_hold=True))
