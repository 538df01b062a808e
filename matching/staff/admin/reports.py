"""The list of reports, each with its evidence, and the list of sanctions."""

import json
from base64 import b64decode
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import truncatechars

from cmb.dashboard.pages import page, require, show
from matching.people.attributes import answers, definitions
from matching.people.photos import thumbnail_url
from matching.safety.models import Report, ReportStatus, Sanction
from matching.staff.admin.records import MemberRecordAdmin
from matching.staff.models import READ_MESSAGES
from matching.staff.pages import drafts
from matching.staff.pages.describing import member_link, standing_of
from matching.staff.pages.members import VIEW_MEMBERS, dossier, record_reading
from matching.staff.review_kinds import VIEW_REPORTS

# The template has a layout for each of these sections of evidence.
OWN_SECTIONS = {"profile", "note", "messages"}


class StatusFilter(admin.SimpleListFilter):
    """There is no "all", so the list always follows the index on status and time."""

    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return ReportStatus.choices

    def value(self) -> str:
        return super().value() or ReportStatus.OPEN.value

    def choices(self, changelist: Any) -> Iterator[Any]:
        yield from list(super().choices(changelist))[1:]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Report]) -> QuerySet[Report]:
        return queryset.filter(status=self.value())


@admin.register(Report)
class ReportAdmin(MemberRecordAdmin):
    list_display = ["__str__", "about", "their_status", "made_by", "says", "created_at", "status"]
    list_select_related = search_fields = ["reported", "reporter"]
    list_filter = [StatusFilter]
    empty_text = "No report has this status."

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        drafts.note_list(request)
        return super().changelist_view(request, extra_context)

    def get_ordering(self, request: HttpRequest) -> list[str]:
        is_queue = request.GET.get("status", ReportStatus.OPEN) == ReportStatus.OPEN
        return ["created_at", "pk"] if is_queue else ["-created_at", "-pk"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer("evidence")

    @admin.display
    def about(self, report: Report) -> str:
        return member_link(report.reported)

    @admin.display
    def their_status(self, report: Report) -> str:
        return standing_of(report.reported)

    @admin.display
    def made_by(self, report: Report) -> str:
        return member_link(report.reporter)

    @admin.display
    def says(self, report: Report) -> str:
        return truncatechars(report.details, 60)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        require(request, VIEW_REPORTS)
        if (report := self.get_object(request, object_id)) is None:
            raise Http404("There is no such report.")
        lines = None
        if "messages" in request.GET:
            require(request, READ_MESSAGES)
            record_reading(request, report.reported, report.reporter)
            lines = _lines(report)
        is_open = report.status == ReportStatus.OPEN
        context = {"report": report, "open_report": report if is_open else None, "lines": lines}
        context |= {"sections": _other_sections(report), "reading": lines is not None}
        answered = report.evidence.get("profile", {}).get("attributes", {})
        context |= {"answers_then": answers.in_words(answered, definitions.current())}
        return show(request, "staff/report", str(report), **context, **dossier(request, report.reported))


@page("safety/report/<int:pk>/photos/<int:place>/", "evidence_photo", VIEW_REPORTS)
def evidence_photo(request: HttpRequest, pk: int, place: int) -> HttpResponse:
    """Browsers do not open a link to a data URL, which is how a report keeps a photo."""
    report = get_object_or_404(Report, pk=pk)
    kept = report.evidence.get("profile", {}).get("photos", [])
    if place >= len(kept):
        raise Http404("There is no such photo.")
    if request.user.has_perm(VIEW_MEMBERS):  # The copy is small, but the member may still have the original.
        for key in report.reported.photo_keys.split():
            if thumbnail_url(key) == kept[place]:
                return redirect("admin:photo", key, "large")
    return HttpResponse(b64decode(kept[place].partition(",")[2]), content_type="image/jpeg")


def _other_sections(report: Report) -> list[tuple[str, str]]:
    """What other apps copied into the report, as names and text."""
    return [
        (name, value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))
        for name, value in report.evidence.items()
        if name not in OWN_SECTIONS and value not in (None, "", [], {})
    ]


def _lines(report: Report) -> list[dict[str, Any]]:
    note, said = report.evidence.get("note"), report.evidence.get("messages") or []
    reported = report.evidence.get("profile", {}).get("name") or report.reported.public_id
    names = {"reported": f"{reported} (reported)", "reporter": f"{report.reporter.name} (reporter)".strip()}
    # A match opens with the notes of its two likes, as messages.
    is_repeated = any(message["from"] == "reported" and message["text"] == note for message in said[:2])
    return ([{"name": f"{names['reported']}, with their like", "text": note}] if note and not is_repeated else []) + [
        {
            "name": names[message["from"]],
            "is_other": message["from"] == "reporter",
            "at": datetime.fromisoformat(message["at"]),
            "text": message["text"],
            "is_retracted": "retracted_at" in message,
            "marked": message["id"] == report.message,
        }
        for message in said
    ]


@admin.register(Sanction)
class SanctionAdmin(MemberRecordAdmin):
    list_display = ["created_at", "member", "kind", "until", "in_force", "by"]
    fields = [*list_display, "message", "reason", "report"]
    empty_text = "Nobody has been warned, suspended or banned."
    list_select_related = ["profile", "by"]
    search_fields = ["profile"]

    @admin.display
    def member(self, sanction: Sanction) -> str:
        return member_link(sanction.profile)
