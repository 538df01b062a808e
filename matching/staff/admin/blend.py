from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cmb.dashboard.confirmation import UnconfirmedError, confirm
from cmb.dashboard.lists import FixedRowsAdmin
from cmb.errors import ConflictError
from matching.feed.models import FeedSettings, Recommender
from matching.feed.retirement import retire
from matching.staff import blending, consequences


def _ask_if_a_split_runs(request: HttpRequest, *, ends: bool = False) -> None:
    effects = consequences.for_the_split(ends=ends)
    if effects and (asking := confirm(request, "Save during a split?", effects, button="Save", back=request.path)):
        raise UnconfirmedError(asking)


@admin.register(Recommender)
class RecommenderAdmin(FixedRowsAdmin):
    list_display = fields = ["name", "weight", "trial_weight", "in_use", "refreshed_at"]
    list_editable = ["weight", "trial_weight"]
    readonly_fields = ["name", "in_use", "refreshed_at"]
    ordering = ["retired", "name"]
    actions = ["retire_models", "revive_models"]
    empty_text = "There are no models yet. The first training or load of recommendations makes one."

    @admin.display(boolean=True)
    def in_use(self, model: Recommender) -> bool:
        return not model.retired

    def save_model(self, request: HttpRequest, obj: Recommender, form: Any, change: bool) -> None:
        if form.changed_data:
            _ask_if_a_split_runs(request)
            blending.change_blend({obj.pk: {name: form.cleaned_data[name] for name in form.changed_data}})

    @admin.action(description="Retire, and free their memory", permissions=["change"])
    def retire_models(self, request: HttpRequest, queryset: QuerySet[Recommender]) -> HttpResponse | None:
        if not (models := list(queryset.filter(retired=False))):
            messages.warning(request, "These are retired already.")
            return None
        question, effects = f"Retire {', '.join(map(str, models))}?", consequences.for_the_split()
        if asking := confirm(request, question, [consequences.RETIRING, *effects], button="Retire", back=request.path):
            return asking
        for model in models:
            retire(model)
            self.log_change(request, model, "Retired.")
            messages.success(request, f"Retired {model}.")
        return None

    @admin.action(description="Bring back", permissions=["change"])
    def revive_models(self, request: HttpRequest, queryset: QuerySet[Recommender]) -> None:
        for model in queryset:
            try:
                blending.check_revivable(model)
                _ask_if_a_split_runs(request)
                blending.revive(model)
            except ConflictError as error:
                messages.error(request, error.message)
            else:
                self.log_change(request, model, "Brought back.")
                messages.success(
                    request, f"{model} is back in the blend. It deals cards once a worker has made its lists."
                )


@admin.register(FeedSettings)
class FeedSettingsAdmin(FixedRowsAdmin):
    fields = ["admirer_weight", "daily_cards", "daily_likes", "dormant_after_days", "trial_percent", "trial_started_at"]
    readonly_fields = ["trial_started_at"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:feed_feedsettings_change", 1)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> FeedSettings:
        return FeedSettings.objects.first() or FeedSettings.objects.get_or_create(pk=1)[0]

    def save_model(self, request: HttpRequest, obj: FeedSettings, form: Any, change: bool) -> None:
        if "trial_percent" in form.changed_data:
            _ask_if_a_split_runs(request, ends=not obj.trial_percent)
        if form.changed_data:
            blending.change_settings(**{name: form.cleaned_data[name] for name in form.changed_data})
