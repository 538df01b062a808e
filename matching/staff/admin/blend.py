from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cmb.dashboard.lists import FixedRowsAdmin
from cmb.dashboard.pages import show
from matching.feed.models import FeedSettings, Recommender
from matching.feed.retirement import retire
from matching.staff import blending


@admin.register(Recommender)
class RecommenderAdmin(FixedRowsAdmin):
    list_display = fields = ["name", "weight", "trial_weight", "in_use", "refreshed_at"]
    list_editable = ["weight", "trial_weight"]
    readonly_fields = ["name", "in_use", "refreshed_at"]
    ordering = ["retired", "name"]
    actions = ["retire_models"]

    @admin.display(boolean=True)
    def in_use(self, model: Recommender) -> bool:
        return not model.retired

    def save_model(self, request: HttpRequest, obj: Recommender, form: Any, change: bool) -> None:
        if form.changed_data:
            blending.change_weights(obj.pk, **{name: form.cleaned_data[name] for name in form.changed_data})

    @admin.action(description="Retire, and free their lists", permissions=["change"])
    def retire_models(self, request: HttpRequest, queryset: QuerySet[Recommender]) -> HttpResponse | None:
        if "confirmed" not in request.POST:
            return show(request, "staff/retire", "Retire models", models=queryset)
        for model in queryset.filter(retired=False):
            retire(model)
            self.log_change(request, model, "Retired.")
            messages.success(request, f"Retired {model}.")
        return None


@admin.register(FeedSettings)
class FeedSettingsAdmin(FixedRowsAdmin):
    fields = ["admirer_weight", "daily_cards", "daily_likes", "dormant_after_days", "trial_percent", "trial_started_at"]
    readonly_fields = ["trial_started_at"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:feed_feedsettings_change", 1)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> FeedSettings:
        return FeedSettings.objects.first() or FeedSettings.objects.get_or_create(pk=1)[0]

    def save_model(self, request: HttpRequest, obj: FeedSettings, form: Any, change: bool) -> None:
        if form.changed_data:
            blending.change_settings(**{name: form.cleaned_data[name] for name in form.changed_data})
