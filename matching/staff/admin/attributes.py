from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from unfold.admin import TabularInline

from cmb.dashboard.lists import FixedRowsAdmin
from matching.people.attributes import loading
from matching.people.models import Attribute, AttributeOption


class OptionFormSet(forms.BaseInlineFormSet):  # type: ignore[type-arg]
    def clean(self) -> None:
        """A label that moves to another option would change what members have said."""
        owners = {form.initial.get("label"): form for form in self.forms}
        for form in self.forms:
            label = form.cleaned_data.get("label")
            if label and form.has_changed() and owners.setdefault(label, form) is not form:
                form.add_error("label", "Another option has this label.")


class OptionInline(TabularInline):  # type: ignore[misc]
    model = AttributeOption
    formset = OptionFormSet
    fields = ["key", "label", "retired"]
    readonly_fields = ["key", "retired"]
    extra = 0
    can_delete = False

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("people.view_attribute")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("people.change_attribute")


@admin.register(Attribute)
class AttributeAdmin(FixedRowsAdmin):
    """Staff edit labels. All else comes from `load_attributes`."""

    list_display = ["label", "key", "kind", "sensitive", "in_use"]
    empty_text = "No attributes are defined. A data engineer loads them with cmb load_attributes."
    readonly_fields = ["key", "kind", "sensitive", "in_use", "min", "max"]

    @admin.display(boolean=True)
    def in_use(self, attribute: Attribute) -> bool:
        return not attribute.retired

    def get_fields(self, request: HttpRequest, obj: Attribute | None = None) -> list[str]:
        return ["label", *(name for name in self.readonly_fields if getattr(obj, name, True) is not None)]

    def get_inlines(self, request: HttpRequest, obj: Attribute | None) -> list[type]:
        return [OptionInline] if obj and obj.options.exists() else []

    def save_model(self, request: HttpRequest, obj: Attribute, form: Any, change: bool) -> None:
        if form.changed_data:
            loading.relabel(obj, obj.label)

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        for option in formset.save(commit=False):
            loading.relabel(option, option.label)
