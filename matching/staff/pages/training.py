"""The part of the models page that shows training and its versions."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from cmb.dashboard.confirmation import confirm
from cmb.dashboard.pages import page, require
from cmb.dashboard.panels import Link
from cmb.errors import ConflictError
from matching.feed.models import Recommender
from matching.feed.retirement import retire
from matching.learning import versions
from matching.learning.jobs import train_now
from matching.learning.models import TRAINED_MODEL, TrainingRun, Version
from matching.staff import blending, consequences
from matching.staff.audit import record

CHANGE_BLEND = "feed.change_recommender"
CHANGE_VERSIONS = "learning.change_version"
LISTED_RUNS = 8


def training_history() -> dict[str, Any]:
    return {
        "versions": versions.serving().select_related("model"),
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
    if retired := Recommender.objects.filter(name=TRAINED_MODEL, retired=True).first():
        require(request, CHANGE_BLEND)
        effects = [f"Training brings it back, with a weight of {retired.weight:g}.", *consequences.for_the_split()]
        question, back = "The trained model is retired. Bring it back?", reverse("admin:models")
        if asking := confirm(request, question, effects, button="Bring it back", back=back):
            return asking
        blending.revive(retired)
        record(request, retired, "Brought back.")
    else:
        train_now.enqueue_durably("")
    messages.success(request, "A worker will train. The result goes live unless it scores worse.")
    return redirect("admin:models")


@page("models/roll-back/", "roll_back", CHANGE_VERSIONS)
@require_POST
def roll_back(request: HttpRequest) -> HttpResponse:
    try:
        version = forms.ModelChoiceField(Version.objects.all()).clean(request.POST.get("version"))
        return _roll_back(request, version)
    except forms.ValidationError:
        messages.error(request, "There is no such version.")
    except ConflictError as error:
        messages.error(request, error.message)
    return redirect("admin:models")


@transaction.atomic
def _roll_back(request: HttpRequest, version: Version) -> HttpResponse:
    earlier = versions.lock(version.model).filter(state=Version.State.EARLIER).first()
    if not versions.serving().filter(pk=version.pk).exists():
        why = "Its model is retired." if version.model.retired else "Nothing was changed."
        raise ConflictError(f"{version} is not live. {why}", code="not_live")
    if earlier:
        effects = [f"It is deleted, and {earlier} goes live."]
    else:
        require(request, CHANGE_BLEND)
        effects = ["There is no earlier version, so the model is retired.", consequences.RETIRING]
        effects += consequences.for_the_split()
    if asking := confirm(request, f"Roll back {version}?", effects, button="Roll back", back=reverse("admin:models")):
        return asking
    if earlier:
        versions.roll_back(version.model, expected=version)
        messages.success(request, f"{earlier} is live again. Its lists are being made.")
    else:
        retire(version.model)
        messages.success(request, f"Retired {version.model}.")
    record(request, version, "Rolled back.")
    return redirect("admin:models")
