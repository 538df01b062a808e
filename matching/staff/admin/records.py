"""Read-only lists of what members did."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from cmb.dashboard.lists import RecordAdmin
from matching.decisions.models import Decision, Match
from matching.people.models import Block
from matching.staff.search import search


class MemberRecordAdmin(RecordAdmin):
    """`search_fields` names the indexed foreign keys by which a member's rows are found."""

    search_help_text = "A member's e-mail, id or name"

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not search_term.strip():
            return queryset, False
        members = search(search_term)
        theirs = Q(*((f"{field}__in", members) for field in self.search_fields), _connector=Q.OR)
        return queryset.filter(theirs), False


@admin.register(Decision)
class DecisionAdmin(MemberRecordAdmin):
    # A like's note is a message, so it is left out.
    list_display = fields = ["at", "viewer", "verdict", "candidate", "awaiting"]
    list_select_related = ["viewer", "candidate"]
    search_fields = ["viewer"]


@admin.register(Match)
class MatchAdmin(MemberRecordAdmin):
    list_display = fields = ["created_at", "between", "ended_at"]
    list_select_related = search_fields = ["low", "high"]

    @admin.display
    def between(self, match: Match) -> str:
        return f"{match.low} and {match.high}"


@admin.register(Block)
class BlockAdmin(MemberRecordAdmin):
    list_display = fields = ["created_at", "blocker", "blocked", "inherited"]
    list_select_related = search_fields = ["blocker", "blocked"]
