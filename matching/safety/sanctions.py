"""What moderators do to a member. Each step is recorded, and closes the report that it answers.

A suspended member has the status `banned` too, so all that hides and locks out the banned does the same for them.
"""

from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from cmb.errors import ConflictError, DomainError, NotFoundError
from matching.people.models import Profile, Status
from matching.people.services import update_profile
from matching.safety.models import Report, Sanction, SanctionKind
from matching.safety.reports import close_report

# Both are sent inside the transaction: the first with `sanction`, the second with `profile_id` and `barred`.
sanctioned = Signal()
standing_changed = Signal()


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
    profile_id: int, *, until: datetime, by: User | None, reason: str = "", report: Report | None = None
) -> Sanction:
    """Bar the member until a time. It replaces an earlier suspension, but never shortens a ban."""
    if until <= timezone.now():
        raise DomainError("A suspension must end in the future.", field="until")
    return _bar(profile_id, SanctionKind.SUSPENSION, until=until, by=by, reason=reason, report=report)


@transaction.atomic
def ban(profile_id: int, *, by: User | None, reason: str = "", report: Report | None = None) -> Sanction:
    return _bar(profile_id, SanctionKind.BAN, by=by, reason=reason, report=report)


@transaction.atomic
def unban(profile_id: int, *, by: User | None, reason: str = "") -> Sanction:
    """Lift a ban, or a suspension before its time."""
    if _locked_status(profile_id) != Status.BANNED:
        raise ConflictError("This member is neither banned nor suspended.", code="not_banned")
    return _lift(profile_id, SanctionKind.UNBAN, by=by, reason=reason)


def lift_expired() -> None:
    expired = Sanction.objects.filter(in_force=True, until__lte=timezone.now())
    for pk, profile_id in list(expired.values_list("pk", "profile")):
        with transaction.atomic():
            status = Profile.objects.select_for_update(no_key=True).get(pk=profile_id).status
            if status != Status.BANNED:  # Erased meanwhile.
                expired.filter(pk=pk).update(in_force=False)
            elif expired.filter(pk=pk).exists():  # Not replaced by a ban meanwhile.
                _lift(profile_id, SanctionKind.EXPIRY)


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
    standing_changed.send(Sanction, profile_id=profile_id, barred=status == Status.BANNED)


def _record(profile_id: int, kind: SanctionKind, **details: Any) -> Sanction:
    sanction = Sanction.objects.create(profile_id=profile_id, kind=kind, **details)
    if sanction.report_id:
        close_report(sanction.report_id, by=sanction.by, actioned=True)
    sanctioned.send(Sanction, sanction=sanction)
    return sanction
