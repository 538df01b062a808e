"""What the site mixes into every model's admin, whichever class that extends."""

from collections.abc import Iterator
from typing import Any

from django.contrib.admin import ModelAdmin
from django.http import HttpRequest

from cmb.dashboard.menu import ENTRIES
from cmb.dashboard.stale_forms import merging


class SiteDefaults(ModelAdmin[Any]):
    def get_form(self, *args: Any, **options: Any) -> Any:
        return merging(super().get_form(*args, **options))

    def get_changelist_form(self, *args: Any, **options: Any) -> Any:
        return merging(super().get_changelist_form(*args, **options))

    def get_formsets_with_inlines(self, *args: Any, **options: Any) -> Iterator[Any]:
        for formset, inline in super().get_formsets_with_inlines(*args, **options):
            formset.form = merging(formset.form)
            yield formset, inline

    def changelist_view(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        return self._titled(super().changelist_view(request, *args, **options))

    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        return self._titled(super().changeform_view(request, *args, **options))

    def _titled(self, response: Any) -> Any:
        """As in the sidebar, in place of Django's "Select user to change"."""
        context = getattr(response, "context_data", None) or {}
        if "cl" in context or context.get("change"):
            entry = ENTRIES.get(self.opts.label)
            context["title"] = entry.title if entry else str(self.opts.verbose_name_plural).capitalize()
        return response
