"""What a moderator can do about a member, and what it will bring about."""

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
from matching.safety import appeals, sanctions, unlinking
from matching.safety.models import Report, ReportStatus
from matching.safety.reports import close_report
from matching.staff import review
from matching.staff.models import Note

LIFTED = "Our staff have lifted the restriction on your account."


@dataclass(frozen=True)
class Case:
    """`message` is for the member and `note` for staff. `items` are keys of the queue, and `accounts` of profiles."""

    profile: Profile
    by: User
    report: Report | None = None
    message: str = ""
    note: str = ""
    days: int | None = None
    photo: str = ""
    items: tuple[str, ...] = ()
    accounts: tuple[int, ...] = ()

    @property
    def is_erased(self) -> bool:
        return self.profile.status == Status.DELETED

    @property
    def waiting(self) -> list[review.Item]:
        return review.closable(self.profile.pk, review.kinds_for(self.by))

    @property
    def chosen(self) -> list[review.Item]:
        keys = set(self.items)
        return [item for item in self.waiting if item.key in keys] if keys else []

    @property
    def remarks(self) -> str:
        """All that was typed, for an action that sends the member nothing."""
        return "\n".join(filter(None, [self.note, self.message and f"Not sent to the member: {self.message}"]))


def dismiss(case: Case) -> str:
    return _keep(case, f"Dismissed {_close(case, upheld=False)}.", case.remarks)


def resolve(case: Case) -> str:
    return _keep(case, f"Closed {_close(case, upheld=True)} as dealt with.", case.remarks)


def warn(case: Case) -> str:
    sanctions.warn(case.profile.pk, by=case.by, reason=case.message, report=case.report)
    review.close(case.chosen, by=case.by, upheld=True)
    return _keep(case, "Warned the member.", case.note)


def suspend(case: Case) -> str:
    until = timezone.now() + timedelta(days=case.days or 0)
    sanctions.suspend(
        case.profile.pk, until=until, by=case.by, reason=case.note, message=case.message, report=case.report
    )
    review.close(case.chosen, by=case.by, upheld=True)
    return f"Suspended the member until {until:%Y-%m-%d %H:%M} UTC."


def ban(case: Case) -> str:
    waiting = case.waiting
    if case.is_erased:  # Deleting the account must not be a way out of a ban.
        shut = sanctions.bar_deleted(case.profile.pk, by=case.by, reason=case.remarks, report=case.report)
        done = "Barred the owner of the erased account from signing up again."
        done += f" Banned their {shut} live account{pluralize(shut)}." if shut else ""
    else:
        sanctions.ban(case.profile.pk, by=case.by, reason=case.note, message=case.message, report=case.report)
        done = "Banned the member."
    review.close(waiting, by=case.by, upheld=True)
    return f"{done} Closed {_counted(waiting)}." if waiting else done


def unban(case: Case) -> str:
    if case.is_erased:
        sanctions.readmit_deleted(case.profile.pk, by=case.by, reason=case.remarks)
        return "Allowed the owner of the erased account to sign up again."
    sanctions.unban(case.profile.pk, by=case.by, reason=case.note, message=case.message or LIFTED)
    return "Let the member back in."


def grant_appeal(case: Case) -> str:
    return _answer_appeal(case, "Granted the appeal, and let the member back in.", granted=True)


def refuse_appeal(case: Case) -> str:
    return _answer_appeal(case, "Refused the appeal.", granted=False)


def unlink(case: Case) -> str:
    unlinking.unlink(case.profile.pk, case.accounts)
    others = Profile.objects.filter(pk__in=case.accounts).order_by("pk").values_list("public_id", flat=True)
    return f"Unlinked the account from {', '.join(others)}."


def remove_photo(case: Case) -> str:
    """The report stays open, since a member may have several such photos or deserve more."""
    if case.photo not in lock_profile(case.profile.pk).photo_keys.split():
        raise ConflictError("This photo has already been removed.")
    photos.remove_photo(case.profile.pk, case.photo, by_staff=True)
    Note.objects.create(profile=case.profile, author=case.by, text="Removed a photo.")
    return "Removed a photo."


def add_note(case: Case) -> str:
    if not case.note:
        raise DomainError("The note is empty.")
    lock_profile(case.profile.pk)  # Refuses an erased member, whose notes would never be erased.
    Note.objects.create(profile=case.profile, author=case.by, text=case.note)
    return "Added a note."


def erase(case: Case) -> str:
    lock_profile(case.profile.pk)
    erase_account(case.profile.pk)
    return _keep(case, "Erased the account. A worker is removing the rest of its data.", case.remarks)


ACTIONS: dict[str, Callable[[Case], str]] = {
    action.__name__: action
    for action in (
        *(dismiss, resolve, warn, suspend, ban, unban, grant_appeal, refuse_appeal),
        *(unlink, remove_photo, add_note, erase),
    )
}
_CLOSING = {"dismiss", "warn", "suspend", "ban", "resolve"}
_EXPLAINED = {"warn", "suspend", "ban", "grant_appeal", "refuse_appeal"}


def check(action: str, case: Case) -> None:
    if action == "suspend" and not case.days:
        raise DomainError("Say for how many days.")
    if action in _EXPLAINED and not (case.message or case.is_erased):
        raise DomainError("This needs a message, which tells the member why. Nothing was done.")
    if action == "unlink" and not case.accounts:
        raise DomainError("Tick the accounts that are someone else's.")


@transaction.atomic
def act(action: str, case: Case) -> str:
    """Returns a sentence on what was done. Of two moderators who answer one report, the second is refused."""
    check(action, case)
    if case.report and action in _CLOSING:
        status = Report.objects.select_for_update().values_list("status", flat=True).get(pk=case.report.pk)
        if status != ReportStatus.OPEN:
            raise ConflictError("This report has already been closed, so nothing was done.")
    return ACTIONS[action](case)


def _close(case: Case, *, upheld: bool) -> str:
    if case.report:
        close_report(case.report.pk, by=case.by, actioned=upheld)
        return f"report {case.report.pk}"
    if not (chosen := case.chosen):
        raise ConflictError("Nothing that still waits was ticked, so nothing was done.")
    review.close(chosen, by=case.by, upheld=upheld)
    return _counted(chosen)


def _answer_appeal(case: Case, done: str, *, granted: bool) -> str:
    appeal = appeals.waiting().filter(profile=case.profile).first()
    if appeal is None or f"appeals:{appeal.pk}" not in case.items:
        raise ConflictError("This appeal has been answered, or its sanction is over, so nothing was done.")
    appeals.answer(appeal, granted=granted, text=case.message, by=case.by)
    return _keep(case, done, case.note)


def _keep(case: Case, done: str, typed: str) -> str:
    """What was typed becomes a note. An erased member has none, so it then goes to the staff log with the rest."""
    if not typed:
        return done
    if Profile.objects.select_for_update(no_key=True).get(pk=case.profile.pk).status == Status.DELETED:
        return f"{done} Note: {typed}"
    Note.objects.create(profile=case.profile, author=case.by, text=f"{done} {typed}")
    return done


def _counted(items: list[review.Item]) -> str:
    return f"{len(items):,} item{pluralize(len(items))} of the queue"
