"""What a moderator can do about a member, and the report that it may answer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils import timezone

from cmb.errors import ConflictError, DomainError
from matching.accounts.erasure import erase_account
from matching.people import photos
from matching.people.models import Profile, Status
from matching.people.services import lock_profile
from matching.safety import sanctions
from matching.safety.models import Report, ReportStatus
from matching.safety.reports import close_report
from matching.staff.models import Note


@dataclass(frozen=True)
class Case:
    profile: Profile
    by: User
    report: Report | None = None
    reason: str = ""
    days: int | None = None
    photo: str = ""


def dismiss(case: Case) -> str:
    if case.report is None:
        raise DomainError("There is no report to dismiss.")
    close_report(case.report.pk, by=case.by, actioned=False)
    return f"Dismissed report {case.report.pk}."


def warn(case: Case) -> str:
    sanctions.warn(case.profile.pk, by=case.by, reason=case.reason, report=case.report)
    return "Warned the member."


def suspend(case: Case) -> str:
    if not case.days:
        raise DomainError("Say for how many days.")
    until = timezone.now() + timedelta(days=case.days)
    sanctions.suspend(case.profile.pk, until=until, by=case.by, reason=case.reason, report=case.report)
    return f"Suspended the member until {until:%Y-%m-%d %H:%M} UTC."


def ban(case: Case) -> str:
    if case.profile.status != Status.DELETED:
        sanctions.ban(case.profile.pk, by=case.by, reason=case.reason, report=case.report)
        return "Banned the member."
    # Deleting the account must not be a way out of a ban.
    shut = sanctions.bar_deleted(case.profile.pk, by=case.by, report=case.report)
    also = f" Banned their {shut} live account{pluralize(shut)}." if shut else ""
    return f"Barred the owner of the erased account from signing up again.{also}"


def unban(case: Case) -> str:
    if case.profile.status == Status.DELETED:
        sanctions.readmit_deleted(case.profile.pk, by=case.by)
        return "Allowed the owner of the erased account to sign up again."
    sanctions.unban(case.profile.pk, by=case.by, reason=case.reason)
    return "Let the member back in."


def remove_photo(case: Case) -> str:
    """The report stays open, since a member may have several such photos or deserve more."""
    photos.remove_photo(case.profile.pk, case.photo)
    Note.objects.create(profile=case.profile, author=case.by, text="Removed a photo.")
    return "Removed a photo."


def resolve(case: Case) -> str:
    if case.report is None:
        raise DomainError("There is no report to close.")
    _close(case)
    return f"Closed report {case.report.pk} as dealt with."


def add_note(case: Case) -> str:
    if not case.reason:
        raise DomainError("The note is empty.")
    lock_profile(case.profile.pk)  # Refuses an erased member, whose notes would never be erased.
    Note.objects.create(profile=case.profile, author=case.by, text=case.reason)
    return "Added a note."


def erase(case: Case) -> str:
    lock_profile(case.profile.pk)
    erase_account(case.profile.pk)
    return "Erased the account. A worker is removing the rest of its data."


ACTIONS: dict[str, Callable[[Case], str]] = {
    action.__name__: action for action in (dismiss, warn, suspend, ban, unban, remove_photo, resolve, add_note, erase)
}
_CLOSING = {"dismiss", "warn", "suspend", "ban", "resolve"}


@transaction.atomic
def act(action: str, case: Case) -> str:
    """Returns a sentence on what was done. Of two moderators who answer one report, the second is refused."""
    if case.report and action in _CLOSING:
        status = Report.objects.select_for_update().values_list("status", flat=True).get(pk=case.report.pk)
        if status != ReportStatus.OPEN:
            raise ConflictError("This report has already been closed, so nothing was done.")
    return ACTIONS[action](case)


def _close(case: Case) -> None:
    if case.report:
        close_report(case.report.pk, by=case.by, actioned=True)
