from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html_join
from unfold.admin import ModelAdmin

from cmb.batch.models import Load
from cmb.batch.outcomes import mark_killed


@admin.register(Load)
class LoadAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["started_at", "command", "source", "status", "rows", "rejected", "error"]
    list_filter = ["status", "command"]
    fields = ["command", "source", "status", "started_at", "finished_at", "rows", "outcome", "error", "first_problems"]

    empty_text = "Nothing has been loaded. Each run of a load command is listed here."

    def get_queryset(self, request: HttpRequest) -> Any:
        mark_killed()
        return super().get_queryset(request)

    @admin.display
    def outcome(self, load: Load) -> str:
        counts = {**load.counts, "rejected": load.rejected}
        return format_html_join("", "<p>{} {}</p>", ((f"{rows:,}", outcome) for outcome, rows in counts.items()))

    @admin.display
    def first_problems(self, load: Load) -> str:
        return format_html_join("", "<p>{}</p>", ((problem,) for problem in load.problems))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Load | None = None) -> bool:
        return False
