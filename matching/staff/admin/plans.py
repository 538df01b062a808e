from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from cmb import events
from cmb.dashboard.lists import LargeTableAdmin, StaffAdmin
from cmb.dashboard.stale_forms import MergingForm
from matching.people.events import PlanEdited
from matching.people.models import Attribute, Membership, Plan, Profile, Status
from matching.people.plans import memberships
from matching.staff.audit import PLAN_ENTRY, record
from matching.staff.search import identified_by, search


class PlanForm(forms.ModelForm[Plan]):
    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("all_dealbreakers") and self.cleaned_data.get("dealbreakers"):
            self.add_error("all_dealbreakers", "Turn this off to allow only the attributes chosen below.")


@admin.register(Plan)
class PlanAdmin(StaffAdmin):
    form = PlanForm
    list_display = ["name", "key", "is_default", "daily_cards", "daily_likes", "sees_likes", "undo"]
    fieldsets = [
        (None, {"fields": ["name", "key", "is_default"]}),
        (
            "Allows",
            {"fields": ["daily_cards", "daily_likes", "sees_likes", "undo", "all_dealbreakers", "dealbreakers"]},
        ),
    ]
    actions = None
    empty_text = "There are no plans, so everyone has the allowances under Feed settings."

    def get_readonly_fields(self, request: HttpRequest, obj: Plan | None = None) -> list[str]:
        return ["key"] if obj else []

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        choices = Attribute.objects.exclude(kind=Attribute.Kind.TEXT)
        return db_field.formfield(queryset=choices, widget=UnfoldAdminCheckboxSelectMultipleWidget)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        events.publish(PlanEdited())

    def delete_model(self, request: HttpRequest, obj: Plan) -> None:
        super().delete_model(request, obj)
        events.publish(PlanEdited())


class MembershipForm(MergingForm, forms.ModelForm[Membership]):
    saved_together = ("plan", "until")


@admin.register(Membership)
class MembershipAdmin(LargeTableAdmin):
    """Every member has a page here, whether or not they have a row."""

    form = MembershipForm
    list_display = ["member", "plan", "until", "as_of"]
    list_filter = ["plan"]
    empty_text = "Nobody has been given a plan. To give one, search for the member's e-mail or id."
    list_select_related = ["profile", "plan"]
    search_fields = ["profile__name"]  # Shows the box; `get_search_results` does the work.
    search_help_text = "E-mail, id, or any word of a name"
    fields = ["member", "plan", "until"]
    readonly_fields = ["member"]

    @admin.display
    def member(self, membership: Membership) -> str:
        return f"{membership.profile.name} ({membership.profile.public_id})"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """The list lacks those who never had a plan, and an Operator may not open members' pages."""
        found = identified_by(request.GET.get("q", "")).exclude(status=Status.DELETED)
        if self.has_view_permission(request) and len(found) == 1:
            return redirect("admin:people_membership_change", found[0].pk)
        response: HttpResponse = super().changelist_view(request, extra_context)
        return response

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Membership], search_term: str
    ) -> tuple[QuerySet[Membership], bool]:
        return (queryset.filter(pk__in=search(search_term)) if search_term.strip() else queryset), False

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Membership | None:
        present = Profile.objects.exclude(status=Status.DELETED)
        profile = present.filter(pk=object_id).first() if object_id.isdecimal() else None
        if profile is None:
            return None
        return Membership.objects.filter(profile=profile).first() or Membership(profile=profile)

    def save_model(self, request: HttpRequest, obj: Membership, form: Any, change: bool) -> None:
        if form.changed_data:
            memberships.overrule(obj.pk, obj.plan_id, obj.until)

    def log_change(self, request: HttpRequest, obj: Membership, message: Any) -> Any:
        if not message:
            return None
        end = f"until {timezone.localtime(obj.until):%Y-%m-%d %H:%M}" if obj.until else "for good"
        return record(request, obj.profile, PLAN_ENTRY + (f"{obj.plan.key} {end}" if obj.plan else "none"))

    def response_post_save_change(self, request: HttpRequest, obj: Membership) -> HttpResponse:
        if request.user.has_perm("people.view_profile"):
            return redirect("admin:member", obj.pk)
        return redirect("admin:people_membership_changelist")
