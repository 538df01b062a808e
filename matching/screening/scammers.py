"""Telling a scammer's ban from any other."""

from matching.safety.models import Report, ReportReason, ReportStatus, Sanction, SanctionKind
from matching.screening.models import Hold, HoldKind, HoldStatus

_SCAMS = (ReportReason.SCAM, ReportReason.SPAM, ReportReason.FAKE_PROFILE)


def is_ban_of_scammer(sanction: Sanction) -> bool:
    """By the report that it answers, or else by the reports and holds that stand against the member."""
    if sanction.kind != SanctionKind.BAN:
        return False
    if sanction.report:
        return sanction.report.reason in _SCAMS
    reports = Report.objects.filter(reported=sanction.profile_id, reason__in=_SCAMS)
    held = Hold.objects.filter(profile=sanction.profile_id, status__in=(HoldStatus.OPEN, HoldStatus.UPHELD))
    return reports.exclude(status=ReportStatus.DISMISSED).exists() or held.exclude(kind=HoldKind.REPORTS).exists()
