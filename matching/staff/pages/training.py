"""The part of the models page that shows training and its versions."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from cmb.dashboard.pages import page
from cmb.dashboard.panels import Link
from cmb.errors import ConflictError
from matching.learning import versions
from matching.learning.jobs import train_now
from matching.learning.models import TrainingRun, Version
from matching.staff.audit import record

CHANGE_VERSIONS = "learning.change_version"
LISTED_RUNS = 8


def training_history() -> dict[str, Any]:
    earlier = set(Version.objects.filter(state=Version.State.EARLIER).values_list("model", flat=True))
    return {
        "versions": [(live, live.model_id in earlier) for live in versions.serving().select_related("model")],
        "run_columns": ["Started", "Outcome", "Decisions", "Held-out AUC", "AUC of the version then live", "Reason"],
        "runs": [
            [
                run.started_at,
                Link(run.get_outcome_display(), reverse("admin:learning_trainingrun_change", args=[run.pk])),
                run.decisions,
                *(None if auc is None else f"{auc:.3f}" for auc in (run.auc, run.live_auc)),
                run.reason,
            ]
            for run in TrainingRun.objects.all()[:LISTED_RUNS]
        ],
    }


@page("models/train/", "train", CHANGE_VERSIONS)
@require_POST
def train(request: HttpRequest) -> HttpResponse:
    train_now.enqueue_durably("")
    messages.success(request, "A worker will train. The result goes live unless it scores worse.")
    return redirect("admin:models")


@page("models/roll-back/", "roll_back", CHANGE_VERSIONS)
@require_POST
def roll_back(request: HttpRequest) -> HttpResponse:
    try:
        version = forms.ModelChoiceField(Version.objects.all()).clean(request.POST.get("version"))
        earlier = versions.roll_back(version.model, expected=version)
    except forms.ValidationError:
        messages.error(request, "There is no such version.")
    except ConflictError as error:
        messages.error(request, error.message)
    else:
        record(request, version, "Rolled back.")
        messages.success(request, f"{earlier} is live again. Its lists are being made.")
    return redirect("admin:models")
