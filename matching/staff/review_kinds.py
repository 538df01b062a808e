"""Reports, as items of the moderators' queue."""

from typing import Any

from django.db.models import Case, F, QuerySet, When
from django.urls import reverse

from matching.safety.models import Report, ReportReason, ReportStatus
from matching.safety.reports import close_report
from matching.staff.review import KINDS, Description, Kind

VIEW_REPORTS = "safety.view_report"
GRAVITY = {
    ReportReason.UNDERAGE: 100,
    ReportReason.OFFLINE_HARM: 90,
    ReportReason.HARASSMENT: 70,
    ReportReason.SCAM: 60,
    ReportReason.INAPPROPRIATE: 40,
    ReportReason.FAKE_PROFILE: 30,
    ReportReason.SPAM: 20,
    ReportReason.OTHER: 10,
}


def _open_reports() -> QuerySet[Any]:
    gravity = Case(*(When(reason=reason, then=level) for reason, level in GRAVITY.items()), default=0)
    waiting = Report.objects.filter(status=ReportStatus.OPEN).defer("evidence")
    return waiting.annotate(member=F("reported"), gravity=gravity)


def _describe_report(report: Report) -> Description:
    url = reverse("admin:safety_report_change", args=[report.pk])
    return Description(report.get_reason_display(), report.details, url)


KINDS.add(
    "reports",
    Kind(
        "Reports",
        VIEW_REPORTS,
        _open_reports,
        _describe_report,
        dismiss=lambda report, by: close_report(report.pk, by=by, actioned=False),
        uphold=lambda report, by: close_report(report.pk, by=by, actioned=True),
    ),
)
