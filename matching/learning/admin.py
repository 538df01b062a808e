from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from cmb.dashboard.lists import RecordAdmin
from cmb.errors import ConflictError
from matching.learning import versions
from matching.learning.models import TrainingRun, Version


@admin.register(Version)
class VersionAdmin(RecordAdmin):
    list_display = ["__str__", "state", "kind", "rows", "dimensions", "created_at", "ranked_at"]
    fields = ["model", *list_display[1:]]
    list_filter = ["state", "model"]
    list_select_related = ["model"]
    actions = ["roll_back"]

    def has_roll_back_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("learning.change_version")

    @admin.action(description="Roll back the selected live versions", permissions=["roll_back"])
    def roll_back(self, request: HttpRequest, selected: QuerySet[Version]) -> None:
        for version in selected:
            try:
                earlier = versions.roll_back(version.model, expected=version)
            except ConflictError as error:
                self.message_user(request, error.message, messages.ERROR)
            else:
                self.log_change(request, version, "Rolled back.")
                self.message_user(request, f"{earlier} is live again. Its lists are being made.", messages.SUCCESS)


@admin.register(TrainingRun)
class TrainingRunAdmin(RecordAdmin):
    list_display = ["started_at", "outcome", "decisions", "held_out_auc", "auc_of_live_version", "lists", "reason"]
    fields = [*list_display, "people", "finished_at", "version"]
    list_filter = ["outcome"]

    @admin.display(description="held-out AUC")
    def held_out_auc(self, run: TrainingRun) -> str | None:
        return None if run.auc is None else f"{run.auc:.3f}"

    @admin.display(description="AUC of the version then live")
    def auc_of_live_version(self, run: TrainingRun) -> str | None:
        return None if run.live_auc is None else f"{run.live_auc:.3f}"
