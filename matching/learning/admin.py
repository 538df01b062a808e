from django.contrib import admin

from cmb.dashboard.lists import RecordAdmin
from matching.learning.models import TrainingRun, Version


@admin.register(Version)
class VersionAdmin(RecordAdmin):
    list_display = ["__str__", "state", "kind", "rows", "dimensions", "created_at", "ranked_at"]
    fields = ["model", *list_display[1:]]
    empty_text = "Training and cmb load_vectors make versions. There is none yet."
    list_filter = ["state", "model"]
    list_select_related = ["model"]


@admin.register(TrainingRun)
class TrainingRunAdmin(RecordAdmin):
    list_display = ["started_at", "outcome", "decisions", "held_out_auc", "auc_of_live_version", "lists", "reason"]
    fields = [*list_display, "people", "finished_at", "version"]
    empty_text = "Training runs every night. It has not run yet."
    list_filter = ["outcome"]

    @admin.display(description="held-out AUC")
    def held_out_auc(self, run: TrainingRun) -> str | None:
        return None if run.auc is None else f"{run.auc:.3f}"

    @admin.display(description="AUC of the version then live")
    def auc_of_live_version(self, run: TrainingRun) -> str | None:
        return None if run.live_auc is None else f"{run.live_auc:.3f}"
