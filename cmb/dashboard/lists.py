"""Bases for the admin lists of tables that grow without limit."""

from collections.abc import Sequence
from typing import Any

from django.contrib.admin import ShowFacets
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.paginator import InfinitePaginator


class LargeTableAdmin(ModelAdmin):  # type: ignore[misc]
    """Pages without counting, and sorts only by the primary key."""

    paginator = InfinitePaginator
    show_full_result_count = False
    show_facets = ShowFacets.NEVER
    ordering: Sequence[str] = ["-pk"]
    sortable_by: Sequence[str] = []
    list_per_page = 50

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class RecordAdmin(LargeTableAdmin):
    """For rows that only services write."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
