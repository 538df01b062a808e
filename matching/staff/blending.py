"""Changes that staff make to the blend of models."""

from django.db import transaction
from django.db.models import F

from cmb.errors import ConflictError
from matching.feed.blend import blend_changed, open_model, restarting_split
from matching.feed.models import FeedSettings, Recommender
from matching.learning import jobs, versions
from matching.learning.models import TRAINED_MODEL


@transaction.atomic
def change_blend(weights: dict[int, dict[str, float]], *, percent: int | None = None) -> None:
    """For each model's id, `weight`, `trial_weight` or both; and the share of members who get B."""
    ending = "A weight was changed." if percent is None else f"The share of B was set to {percent}%."
    with restarting_split(ending):
        for model, changes in weights.items():
            Recommender.objects.filter(pk=model).update(**changes)
        if percent is not None:
            FeedSettings.objects.update_or_create(pk=1, defaults={"trial_percent": percent})
    blend_changed()


@transaction.atomic
def change_settings(*, trial_percent: int | None = None, **changes: float | None) -> None:
    if trial_percent is not None:
        change_blend({}, percent=trial_percent)
    FeedSettings.objects.update_or_create(pk=1, defaults=changes)
    blend_changed()


def end_split(*, adopt: bool) -> None:
    """Give everyone blend A, which with `adopt` first takes B's weights."""
    with restarting_split("B was adopted." if adopt else "A was kept."):
        if adopt:
            Recommender.objects.update(weight=F("trial_weight"))
        FeedSettings.objects.update(trial_percent=0)


def check_revivable(model: Recommender) -> None:
    if not model.retired:
        raise ConflictError(f"{model} is in use already.", code="not_retired")
    if model.name != TRAINED_MODEL and not model.versions.filter(state=versions.State.LIVE).exists():
        how = "cmb load_vectors --revive" if model.versions.exists() else "cmb load_recommendations"
        raise ConflictError(f"{model} has no data left. Loading it with {how} brings it back.", code="no_data")


@transaction.atomic
def revive(model: Recommender) -> None:
    """Bring a retired model back, and have a worker make its lists."""
    check_revivable(model)
    open_model(model.name)
    if model.name == TRAINED_MODEL:
        jobs.train_now.enqueue_durably("")
    else:
        live = versions.serving().filter(model=model)
        live.update(ranked_at=None)
        jobs.rank_with.enqueue_durably(str(live.get().pk))
