from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from cmb.dashboard.lists import RecordAdmin
from matching.accounts import age_holds
from matching.accounts.models import AgeHold
from matching.staff.audit import record
from matching.staff.models import MODERATE


@admin.register(AgeHold)
class AgeHoldAdmin(RecordAdmin):
    """A hold is found only by its address, which is not stored: there is no list of minors to browse."""

    list_display = ["hold", "until"]
    list_display_links = None
    paginator = Paginator  # A search finds one row at most, so counting is cheap.
    search_fields = ["mailbox_digest"]  # Shows the box; `get_search_results` does the work.
    search_help_text = "The refused e-mail address"
    actions = ["lift"]

    def has_view_permission(self, request: HttpRequest, obj: AgeHold | None = None) -> bool:
        return obj is None and request.user.has_perm(MODERATE)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        address = search_term.strip()
        return (queryset & age_holds.on_address(address) if address else queryset.none()), False

    @admin.display
    def hold(self, hold: AgeHold) -> str:
        return "Sign-up refused as under age"

    @admin.action(description="Lift: let them sign up again", permissions=["view"])
    @transaction.atomic
    def lift(self, request: HttpRequest, queryset: QuerySet[AgeHold]) -> None:
        for hold in queryset:
            record(request, hold, "Lifted")
            hold.delete()
            self.message_user(request, "The hold is lifted. They can sign up now.")
