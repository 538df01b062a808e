"""A form saves what its user changed and nothing else, however long it has been open.

Each field carries a digest of the value that it showed. One that the user left alone takes the value stored now.
One that somebody else has changed too is refused once, with both values on the page.
"""

import hashlib
import json
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.db.models import Model, QuerySet
from django.utils.html import format_html
from django.utils.safestring import SafeString


class RememberingField(forms.BoundField):
    conflicts = False

    @property
    def shown_name(self) -> str:
        return f"shown-{self.html_name}"

    @property
    def is_tracked(self) -> bool:
        return not (self.field.disabled or self.is_hidden or isinstance(self.field, forms.FileField))

    def __str__(self) -> SafeString:
        if not self.is_tracked:
            return super().__str__()
        shown = (not self.conflicts and self.form.data.get(self.shown_name)) or self.digest(self.initial)
        return format_html('{}<input type="hidden" name="{}" value="{}">', super().__str__(), self.shown_name, shown)

    __html__ = __str__

    def digest(self, value: object) -> str:
        plain = _plain(value)
        if isinstance(self.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
            plain = sorted(plain)
        return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]

    def typed_digest(self) -> str | None:
        try:
            return self.digest(self.field.clean(self.data))
        except forms.ValidationError:
            return None

    def stored_in_words(self) -> str:
        value = self.field.prepare_value(self.initial)
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%d %H:%M}"
        values = value if isinstance(value, list) else [value]
        if isinstance(self.field, forms.ModelChoiceField):  # Its choices may be a whole table.
            rows: Any = self.field.queryset
            values, labels = list(rows.filter(**{f"{self.field.to_field_name or 'pk'}__in": values})), {}
        else:
            labels = {str(key): str(label) for key, label in getattr(self.field, "choices", ())}
        return ", ".join(f"“{labels.get(str(one), one)}”" for one in values if one not in (None, "")) or "nothing"


class MergingForm(forms.BaseForm):
    """Mix it in before a form whose `initial` is read from storage on every request. Save only `changed_data`."""

    bound_field_class = RememberingField
    # Fields that mean something only together. Changing one counts as changing them all.
    saved_together: Collection[str] = ()

    def full_clean(self) -> None:
        tracked = [
            (bound, shown, bound.typed_digest())
            for bound in self
            if isinstance(bound, RememberingField) and bound.is_tracked and (shown := self.data.get(bound.shown_name))
        ]
        touched = {bound.name for bound, shown, typed in tracked if typed != shown}
        if touched.intersection(self.saved_together):
            touched.update(self.saved_together)
        untouched = [bound.field for bound, _, _ in tracked if bound.name not in touched]
        conflicting = [
            bound
            for bound, shown, typed in tracked
            if bound.name in touched and typed and bound.digest(bound.initial) not in (shown, typed)
        ]
        # Django cleans a disabled field from its initial value, and counts it as unchanged.
        for field in untouched:
            field.disabled = True
        vars(self).pop("changed_data", None)
        super().full_clean()
        if untouched:
            self.has_changed()  # Caches `changed_data`.
        for field in untouched:
            field.disabled = False
        for bound in conflicting:
            bound.conflicts = True
            problem = f"This was changed to {bound.stored_in_words()} after you opened the page."
            self.add_error(bound.name, f"{problem} Save again to replace that with yours.")


def merging(form: Any) -> Any:
    if issubclass(form, MergingForm):
        return form
    merged = type(form)(form.__name__, (MergingForm, form), {"__module__": form.__module__})
    merged.base_fields = form.base_fields  # `get_form` may have adjusted them.
    return merged


def _plain(value: object) -> Any:
    """The same for a stored value and for that value after a trip through a browser."""
    match value:
        case None:
            return ""
        case Model():
            return str(value.pk)
        case datetime():
            return value.astimezone(UTC).isoformat(timespec="seconds")
        case float() if value.is_integer():
            return str(int(value))
        case dict():
            return {str(key): _plain(one) for key, one in value.items()} or ""
        case list() | tuple() | set() | QuerySet():
            return [_plain(one) for one in value] or ""
    return "\n".join(str(value).strip().splitlines())
