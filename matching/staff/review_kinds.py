"""Reports and appeals, as items of the moderators' queue."""

from typing import Any

from django.db.models import Case, F, QuerySet, Value, When
from django.urls import reverse

from matching.safety import appeals
from matching.safety.models import Appeal, Report, ReportReason, ReportStatus
from matching.safety.reports import close_report
from matching.staff.models import MODERATE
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
APPEAL_GRAVITY = 50


def _open_reports() -> QuerySet[Any]:
    gravity = Case(*(When(reason=reason, then=level) for reason, level in GRAVITY.items()), default=0)
    waiting = Report.objects.filter(status=ReportStatus.OPEN).defer("evidence")
    return waiting.annotate(member=F("reported"), gravity=gravity)


def _describe_report(report: Report) -> Description:
    url = reverse("admin:safety_report_change", args=[report.pk])
    return Description(report.get_reason_display(), report.details, url)


def _waiting_appeals() -> QuerySet[Any]:
    return appeals.waiting().annotate(member=F("profile"), gravity=Value(APPEAL_GRAVITY))


def _describe_appeal(appeal: Appeal) -> Description:
    return Description("Appeal", appeal.text, f"{reverse('admin:member', args=[appeal.profile_id])}#appeals")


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
KINDS.add("appeals", Kind("Appeals", MODERATE, _waiting_appeals, _describe_appeal))
