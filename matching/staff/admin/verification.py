from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cmb.dashboard.confirmation import UnconfirmedError, confirm
from cmb.dashboard.lists import FixedRowsAdmin, RecordAdmin
from matching.contacts.phones import read_phone
from matching.staff.audit import record
from matching.staff.models import MODERATE
from matching.verification import phones, sms
from matching.verification.models import PhoneNumber, PhoneRule, VerificationSettings


@admin.register(VerificationSettings)
class VerificationSettingsAdmin(FixedRowsAdmin):
    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:verification_verificationsettings_change", 1)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> VerificationSettings:
        return VerificationSettings.objects.get_or_create(pk=1)[0]

    def save_model(self, request: HttpRequest, obj: VerificationSettings, form: Any, change: bool) -> None:
        if form.changed_data and obj.phone_required_of != PhoneRule.NOBODY:
            who = "Every member" if obj.phone_required_of == PhoneRule.EVERYONE else "Each new member"
            effects = [f"{who} is out of all feeds until they have verified a number.", sms.describe_reach()]
            if asking := confirm(request, "Require a phone number?", effects, button="Save", back=request.path):
                raise UnconfirmedError(asking)
        phones.require_of(obj.phone_required_of)


@admin.register(PhoneNumber)
class PhoneNumberAdmin(RecordAdmin):
    """Found only by the whole number, which is not stored."""

    list_display = ["profile", "hint", "verified_at"]
    list_display_links = None
    paginator = Paginator  # A search finds one row at most, so counting is cheap.
    search_fields = ["digest"]  # Shows the box; `get_search_results` does the work.
    search_help_text = "The number, with its country code"
    actions = ["release"]

    def has_view_permission(self, request: HttpRequest, obj: PhoneNumber | None = None) -> bool:
        return obj is None and request.user.has_perm(MODERATE)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        number = read_phone(search_term.strip(), "")
        return (queryset & phones.holding(number) if number else queryset.none()), False

    @admin.action(description="Release: the number has a new owner", permissions=["view"])
    @transaction.atomic
    def release(self, request: HttpRequest, queryset: QuerySet[PhoneNumber]) -> None:
        for held in queryset:
            record(request, held.profile, "Released their phone number.")
            phones.release(held)
            self.message_user(request, "The number is released. Its new owner can verify it now.")
