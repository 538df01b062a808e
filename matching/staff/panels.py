"""The charts and open reports on the home page, and the feed's part of the health page."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils import timezone

from cmb.dashboard import panels
from cmb.dashboard.panels import MOST_COUNTED, Content, Link, counted, duration
from matching.safety.models import Report, ReportStatus
from matching.staff.figures.days import dates
from matching.staff.figures.rollup import LONGEST_HISTORY_DAYS, snapshot
from matching.staff.models import VIEW_FIGURES, Day

STALE_AFTER = timedelta(hours=3)
MOST_FALSE_POSITIVES = 0.01


class Chart(NamedTuple):
    title: str
    meaning: str
    style: str  # How `charts.js` writes its numbers.
    value: Callable[[Day], float | None]


CHARTS = [
    Chart("Active people", "Saw or decided on a card", "count", lambda day: day.active_people),
    Chart("Likes", "Likes given", "count", lambda day: day.likes),
    Chart("Matches", "Matches made", "count", lambda day: day.matches),
    Chart(
        "Match rate",
        "Cards shown that have ended in a match",
        "percent",
        lambda day: day.matched_cards / day.cards if day.cards else None,
    ),
    Chart("Empty feeds", "People who found nobody left", "count", lambda day: day.empty_feeds),
    Chart("Spread of likes", "Gini: 0 is even, 1 is all to one person", "ratio", lambda day: day.gini),
]
_FORMATS = {"count": "{:,}", "percent": "{:.1%}", "ratio": "{:.2f}"}


@panels.register("Activity", permission=VIEW_FIGURES, page="home", order=20, wide=True)
def activity() -> Content:
    today = timezone.now().date()
    shown = dates(today - timedelta(LONGEST_HISTORY_DAYS - 1), today)
    stored = {day.date: day for day in Day.objects.filter(date__gte=shown[0])}

    def describe(chart: Chart) -> dict[str, Any]:
        values = [chart.value(stored[day]) if day in stored else None for day in shown]
        latest = [None if value is None else _FORMATS[chart.style].format(value) for value in values[-2:]]
        return {**chart._asdict(), "value": None, "values": values, "yesterday": latest[0], "today": latest[1]}

    series = {"dates": shown, "charts": [describe(chart) for chart in CHARTS]}
    context = {"series": series, "made_at": snapshot("progress").made_at}
    return Content(template="admin/staff/activity.html", context=context)


@panels.register("Seen filters", order=40)
def seen_filters() -> Content:
    found = snapshot("seen")
    alerts = []
    if found.made_at and timezone.now() - found.made_at > STALE_AFTER:
        alerts.append("The dashboard's figures are hours old. Check that a worker serves the queue figures.")
    if not (seen := found.data):
        return Content(empty="No recently active member has one yet.", alerts=alerts)
    if seen["highest_false_positives"] > MOST_FALSE_POSITIVES:
        alerts.append(f"A filter hides {seen['highest_false_positives']:.1%} of unseen people.")
    facts = {
        "Mean fill": f"{seen['mean_fill']:.0%}",
        "Highest fill": f"{seen['highest_fill']:.0%}",
        "Mean size": filesizeformat(seen["mean_bytes"]),
        "Mean false positives": f"{seen['mean_false_positives']:.3%}",
        "Most false positives": f"{seen['highest_false_positives']:.3%}",
        "Filters sampled": seen["sampled"],
        "Sampled at": found.made_at,
    }
    return Content(facts, alerts=alerts)


@panels.register("Open reports", permission="safety.view_report", page="home", order=30)
def open_reports() -> Content:
    waiting = Report.objects.filter(status=ReportStatus.OPEN)
    count, now = waiting[: MOST_COUNTED + 1].count(), timezone.now()
    return Content(
        {"Waiting": counted(count)},
        ["Oldest", "Has waited"],
        [
            [Link(report, reverse("admin:safety_report_change", args=[report.pk])), duration(now - report.created_at)]
            for report in waiting.defer("evidence").order_by("created_at")[:5]
        ],
        more_url=reverse("admin:review"),
    )
