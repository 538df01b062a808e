import json
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from unfold.views import ChangeList
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from cmb.dashboard.lists import LargeTableAdmin
from matching.people.attributes import answers, definitions
from matching.people.attributes.removal import remove_answers
from matching.people.models import Profile, Status
from matching.people.services import update_profile
from matching.staff.audit import record
from matching.staff.search import search


class MemberList(ChangeList):  # type: ignore[misc]
    def url_for_result(self, result: Profile) -> str:
        return reverse("admin:member", args=[result.pk])


class ProfileForm(forms.ModelForm):  # type: ignore[type-arg]
    remove_answers = forms.MultipleChoiceField(required=False, widget=UnfoldAdminCheckboxSelectMultipleWidget)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        defined = definitions.current()
        shown = answers.decode(self.instance.shown_attributes_json)
        field: Any = self.fields["remove_answers"]
        field.choices = [(key, ": ".join(*answers.in_words({key: one}, defined))) for key, one in shown.items()]


@admin.register(Profile)
class ProfileAdmin(LargeTableAdmin):
    form = ProfileForm
    list_display = ["member", "external_id", "email", "gender", "status", "last_active"]
    search_fields = ["name"]  # Shows the box; `get_search_results` does the work.
    search_help_text = "E-mail, id, or any word of a name"
    empty_text = "Members appear here when they sign up or are loaded from a file."
    readonly_fields = ["public_id", "external_id", "email", "status", "created_at", "last_active"]
    fieldsets = [
        (None, {"fields": ["name", "gender", "birth_date", "bio"]}),
        ("Place", {"fields": ["latitude", "longitude", "timezone", "country"]}),
        ("Preferences", {"fields": ["seeks", "min_age", "max_age", "max_distance_km"]}),
        ("Account", {"fields": readonly_fields}),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Profile | None = None) -> list[Any]:
        can_remove = obj and obj.shown_attributes_json != "{}" and self.has_change_permission(request, obj)
        return [*self.fieldsets, *([("Attributes", {"fields": ["remove_answers"]})] if can_remove else [])]

    @admin.display
    def member(self, profile: Profile) -> str:
        return profile.name or profile.public_id

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[MemberList]:
        return MemberList

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response: HttpResponse = super().changelist_view(request, extra_context)
        found = getattr(response, "context_data", {}).get("cl")
        if found and found.query and not found.is_popup and found.page_num == 1 and len(found.result_list) == 1:
            return redirect("admin:member", found.result_list[0].pk)
        return response

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Profile], search_term: str
    ) -> tuple[QuerySet[Profile], bool]:
        return (queryset.filter(pk__in=search(search_term)) if search_term.strip() else queryset), False

    def has_change_permission(self, request: HttpRequest, obj: Profile | None = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.status == Status.DELETED)

    def save_model(self, request: HttpRequest, obj: Profile, form: Any, change: bool) -> None:
        changes = {name: form.cleaned_data[name] for name in form.changed_data}
        if keys := changes.pop("remove_answers", None):
            remove_answers(obj.pk, keys)
        if changes:
            update_profile(obj.pk, **changes)

    def log_change(self, request: HttpRequest, obj: Profile, message: Any) -> Any:
        return record(request, obj, json.dumps(message))

    def response_post_save_change(self, request: HttpRequest, obj: Profile) -> HttpResponse:
        return redirect("admin:member", obj.pk)
