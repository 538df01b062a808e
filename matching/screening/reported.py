"""Hiding a profile that several unrelated, established members have reported."""

from datetime import timedelta

from django.db.models import Count, F, Q

from matching.contacts.mutual import mutual_friends
from matching.decisions.models import MatchSide
from matching.people import identities
from matching.people.models import PRESENT, Profile
from matching.safety.models import Report, ReportStatus
from matching.screening import checks, holds
from matching.screening.models import Hold, HoldKind

REPORTERS_NEEDED = 3
ESTABLISHED_AFTER = timedelta(days=7)
# A member with this many reports dismissed no longer counts.
MOST_DISMISSED = 3
_MOST_CONSIDERED = 50


def hold_if_enough(member: int) -> None:
    if checks.is_on(checks.REPORTS) and _are_enough(_established_reporters(member)):
        # The member is not told of reports, which could give away who made them.
        holds.hold(member, HoldKind.REPORTS, "", reason="Your profile is waiting for a moderator.")


def _established_reporters(member: int) -> list[int]:
    """Of any of the member's accounts, so that deleting one and signing up again ends no hold."""
    reports = Report.objects.filter(reported__in=identities.accounts_of(member), status=ReportStatus.OPEN)
    if not (reports.exists() and Profile.objects.filter(pk=member, status__in=PRESENT).exists()):
        return []
    if judged := Hold.objects.filter(profile=member, kind=HoldKind.REPORTS).exclude(closed_at=None).last():
        reports = reports.filter(created_at__gt=judged.closed_at)
    # Someone with an id from a file was a member before they were loaded.
    is_old = Q(reporter__created_at__lte=F("created_at") - ESTABLISHED_AFTER)
    reports = reports.filter(is_old | ~Q(reporter__external_id=F("reporter__public_id")))
    reporters = Profile.objects.filter(pk__in=reports.values("reporter"), status__in=PRESENT, held=False)
    dismissed = Count("reports_made", filter=Q(reports_made__status=ReportStatus.DISMISSED))
    trusted = reporters.annotate(dismissed=dismissed).filter(dismissed__lt=MOST_DISMISSED)
    return list(trusted.order_by("pk").values_list("pk", flat=True)[:_MOST_CONSIDERED])


def _are_enough(reporters: list[int]) -> bool:
    if len(reporters) < REPORTERS_NEEDED:
        return False
    unrelated: list[int] = []
    for one in reporters:
        if not _is_related(one, unrelated):
            unrelated.append(one)
        if len(unrelated) == REPORTERS_NEEDED:
            return True
    return False


def _is_related(one: int, others: list[int]) -> bool:
    """The same person, a match, or someone with mutual friends."""
    return bool(others) and (
        not set(identities.accounts_of(one)).isdisjoint(others)
        or MatchSide.objects.filter(owner=one, other__in=others).exists()
        or any(mutual_friends(one, others))
    )
