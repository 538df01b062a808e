"""Bases for the models' pages in the admin."""

from collections.abc import Sequence
from typing import Any

from django.contrib.admin import ShowFacets
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.paginator import InfinitePaginator


class StaffAdmin(ModelAdmin):  # type: ignore[misc]
    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django lets a URL filter on any column, which would spell out a hidden one letter by letter."""
        filters = [one[0] if isinstance(one, tuple | list) else one for one in self.list_filter]
        shown = {*self.list_display, *filters, *(getattr(one, "parameter_name", None) for one in filters)}
        hidden = {field.name for field in self.opts.fields if not (field.is_relation or field.primary_key)} - shown
        return lookup.partition("__")[0] not in hidden and super().lookup_allowed(lookup, value, request)

    def history_view(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        """An object's history is part of the staff log."""
        if not request.user.has_perm("admin.view_logentry"):
            raise PermissionDenied
        return super().history_view(request, *args, **options)


class FixedRowsAdmin(StaffAdmin):
    """Staff neither add rows nor delete them."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class LargeTableAdmin(FixedRowsAdmin):
    """For a table that grows without limit. It pages without counting, and sorts only by the primary key."""

    paginator = InfinitePaginator
    show_full_result_count = False
    show_facets = ShowFacets.NEVER
    ordering: Sequence[str] = ["-pk"]
    sortable_by: Sequence[str] = []
    list_per_page = 50


class RecordAdmin(LargeTableAdmin):
    """For rows that only services write."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
