"""What moderators do to a member. Each step is recorded, and closes the report that it answers.

A suspended member has the status `banned` too, so all that hides and locks out the banned does the same for them.
A ban, a suspension and their lifting reach all of a person's accounts.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from cmb import events
from cmb.errors import ConflictError, DomainError, NotFoundError
from matching.people import identities
from matching.people.models import Profile, Status
from matching.people.services import update_profile
from matching.safety.events import BarChanged, Sanctioned
from matching.safety.models import Report, Sanction, SanctionKind
from matching.safety.reports import close_report

_FOLLOWS = "Follows from another account of the same person."
# The other account's own message stays there, since the two may be different people's after all.
_FOLLOWS_MESSAGE = "Another account that appears to be yours broke the rules. If it is not yours, please appeal."


class Bar(NamedTuple):
    until: datetime | None  # None for a ban.


def bar_on(accounts: Collection[int]) -> Bar | None:
    """The longest bar on any of these accounts. Deleting one neither lifts its ban nor cuts its suspension short."""
    suspensions = Sanction.objects.filter(profile__in=accounts, in_force=True, until__isnull=False)
    banned = Profile.objects.filter(pk__in=accounts, status=Status.BANNED).exclude(pk__in=suspensions.values("profile"))
    if identities.is_barred(accounts) or banned.exists():
        return Bar(None)
    longest = suspensions.filter(until__gt=timezone.now()).order_by("until").last()
    return Bar(longest.until) if longest else None


def in_force(profile_id: int) -> Sanction | None:
    """The ban or suspension that bars the member. Someone who was loaded as banned has none."""
    return Sanction.objects.filter(profile=profile_id, in_force=True).first()


@transaction.atomic
def warn(profile_id: int, *, by: User | None, reason: str, report: Report | None = None) -> Sanction:
    """The member reads `reason` in their inbox."""
    if not reason.strip():
        raise DomainError("A warning needs a reason, which the member will read.", field="reason")
    if _locked_status(profile_id) == Status.BANNED:
        raise ConflictError("A banned or suspended member cannot read a warning.", code="already_banned")
    return _record(profile_id, SanctionKind.WARNING, by=by, reason=reason, report=report)


@transaction.atomic
def suspend(
    profile_id: int,
    *,
    until: datetime,
    by: User | None,
    reason: str = "",
    message: str = "",
    report: Report | None = None,
) -> Sanction:
    """Bar the member until a time. It replaces an earlier suspension, but never shortens a ban."""
    if until <= timezone.now():
        raise DomainError("A suspension must end in the future.", field="until")
    others = _lock_person(profile_id)
    sanction = _bar(
        profile_id, SanctionKind.SUSPENSION, until=until, by=by, reason=reason, message=message, report=report
    )
    _bar_accounts(others, Bar(until), by=by)
    return sanction


@transaction.atomic
def ban(
    profile_id: int, *, by: User | None, reason: str = "", message: str = "", report: Report | None = None
) -> Sanction:
    """`reason` is for staff. `message` is e-mailed to the member, and shown when they try to sign in."""
    others = _lock_person(profile_id)
    sanction = _bar(profile_id, SanctionKind.BAN, by=by, reason=reason, message=message, report=report)
    _bar_accounts(others, Bar(None), by=by)
    return sanction


@transaction.atomic
def bar_deleted(profile_id: int, *, by: User | None, reason: str = "", report: Report | None = None) -> int:
    """Ban the owner of a deleted account, and count the live accounts that this shuts."""
    others = _lock_person(profile_id)
    if not identities.is_recognisable(profile_id):
        raise ConflictError("Nothing is kept by which the owner of this account could be recognised.")
    if identities.is_barred([profile_id]) and report is None:  # A second click.
        raise ConflictError("This person is already barred.", code="already_banned")
    identities.set_barred([profile_id])
    _record(profile_id, SanctionKind.BAN, by=by, reason=reason, report=report)
    return _bar_accounts(others, Bar(None), by=by)


@transaction.atomic
def readmit_deleted(profile_id: int, *, by: User | None, reason: str = "") -> None:
    """Lift what bars the owner of a deleted account."""
    accounts = [profile_id, *_lock_person(profile_id)]
    if bar_on(accounts) is None:
        raise ConflictError("This person is neither banned nor suspended.", code="not_banned")
    _lift_accounts(accounts, by=by)
    _record(profile_id, SanctionKind.UNBAN, by=by, reason=reason)


@transaction.atomic
def unban(profile_id: int, *, by: User | None, reason: str = "", message: str = "") -> Sanction:
    """Lift a ban, or a suspension before its time."""
    others = _lock_person(profile_id)
    if _locked_status(profile_id) != Status.BANNED:
        raise ConflictError("This member is neither banned nor suspended.", code="not_banned")
    sanction = _lift(profile_id, SanctionKind.UNBAN, by=by, reason=reason, message=message)
    _lift_accounts(others, by=by)
    return sanction


def follow_person(accounts: Collection[int]) -> None:
    if bar := bar_on(accounts):
        live = Profile.objects.filter(pk__in=accounts).exclude(status=Status.DELETED).values_list("pk", flat=True)
        _bar_accounts([one for one in live if bar_on([one]) != bar], bar, by=None)


def part_ways(one: list[int], other: list[int]) -> None:
    """These are two people's accounts after all. Lift a bar that reached either only through the other."""
    for own, theirs in ((one, other), (other, one)):
        # A deleted account that a file barred has no record, so it is cleared only if the other's explains the bar.
        unexplained = identities.is_barred(own) and not _earned_a_bar(theirs)
        if bar_on(own) and not (_earned_a_bar(own) or unexplained):
            _lift_accounts(own, by=None)


def _earned_a_bar(accounts: list[int]) -> bool:
    record = Sanction.objects.filter(profile__in=accounts)
    banned = Profile.objects.filter(pk__in=accounts, status=Status.BANNED)
    if banned.exclude(pk__in=record.filter(in_force=True).values("profile")).exists():  # Loaded as banned.
        return True
    direct = record.exclude(reason=_FOLLOWS).exclude(kind=SanctionKind.WARNING)
    latest = direct.order_by("pk").last()
    return direct.filter(in_force=True).exists() or bool(latest and latest.kind == SanctionKind.BAN)


def lift_expired() -> None:
    expired = Sanction.objects.filter(in_force=True, until__lte=timezone.now())
    for pk, profile_id in list(expired.values_list("pk", "profile")):
        with transaction.atomic():
            status = Profile.objects.select_for_update(no_key=True).get(pk=profile_id).status
            if status != Status.BANNED:  # Erased meanwhile.
                expired.filter(pk=pk).update(in_force=False)
            elif expired.filter(pk=pk).exists():  # Not replaced by a ban meanwhile.
                _lift(profile_id, SanctionKind.EXPIRY)


def _lock_person(profile_id: int) -> list[int]:
    """Returns their other accounts. Call it before locking any of them."""
    identities.lock_links()
    return [one for one in identities.accounts_of(profile_id) if one != profile_id]


def _bar_accounts(accounts: list[int], bar: Bar, *, by: User | None) -> int:
    kind, barred = SanctionKind.SUSPENSION if bar.until else SanctionKind.BAN, 0
    for one in accounts:
        with suppress(ConflictError):  # Deleted, or banned already.
            _bar(one, kind, until=bar.until, by=by, reason=_FOLLOWS, message=_FOLLOWS_MESSAGE)
            barred += 1
    # What a deleted account was serving is replaced too, or it would outlast a shorter suspension.
    replaced = Sanction.objects.filter(profile__in=accounts, profile__status=Status.DELETED, until__isnull=False)
    replaced.update(in_force=False)
    if bar.until is None:
        identities.set_barred(accounts)
    return barred


def _lift_accounts(accounts: list[int], *, by: User | None) -> None:
    for profile in Profile.objects.select_for_update(no_key=True).filter(pk__in=accounts).order_by("pk"):
        if profile.status == Status.BANNED:
            _lift(profile.pk, SanctionKind.UNBAN, by=by, reason=_FOLLOWS)
    Sanction.objects.filter(profile__in=accounts, in_force=True).update(in_force=False)
    identities.set_barred(accounts, barred=False)


def _locked_status(profile_id: int) -> str:
    profile = Profile.objects.select_for_update(no_key=True).filter(pk=profile_id).first()
    if profile is None:
        raise NotFoundError()
    if profile.status == Status.DELETED:
        raise ConflictError("This account has been erased.", code="erased")
    return profile.status


def _bar(profile_id: int, kind: SanctionKind, **details: Any) -> Sanction:
    status = before = _locked_status(profile_id)
    if status == Status.BANNED:
        suspension = in_force(profile_id)
        if suspension is None or suspension.kind == SanctionKind.BAN:
            raise ConflictError("This member is already banned.", code="already_banned")
        before = suspension.status_before
    Sanction.objects.filter(profile=profile_id, in_force=True).update(in_force=False)
    sanction = _record(profile_id, kind, in_force=True, status_before=before, **details)
    if status != Status.BANNED:
        _set_status(profile_id, Status.BANNED)
    return sanction


def _lift(profile_id: int, kind: SanctionKind, **details: Any) -> Sanction:
    barring = in_force(profile_id)
    Sanction.objects.filter(profile=profile_id, in_force=True).update(in_force=False)
    sanction = _record(profile_id, kind, **details)
    _set_status(profile_id, barring.status_before if barring else Status.ACTIVE)
    return sanction


def _set_status(profile_id: int, status: str) -> None:
    update_profile(profile_id, status=status)
    events.publish(BarChanged(profile_id, barred=status == Status.BANNED))


def _record(profile_id: int, kind: SanctionKind, **details: Any) -> Sanction:
    sanction = Sanction.objects.create(profile_id=profile_id, kind=kind, **details)
    if sanction.report_id:
        close_report(sanction.report_id, by=sanction.by, actioned=True)
    events.publish(Sanctioned(sanction.pk, profile_id, kind.value))
    return sanction
