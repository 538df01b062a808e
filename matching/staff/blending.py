"""Changes that staff make to the blend of models."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from matching.feed.blend import blend_changed, feed_settings
from matching.feed.models import FeedSettings, Recommender


@transaction.atomic
def change_weights(model: int, **weights: float) -> None:
    """Takes `weight`, `trial_weight` or both."""
    Recommender.objects.filter(pk=model).update(**weights)
    _restart_split()


@transaction.atomic
def change_settings(**changes: float | None) -> None:
    FeedSettings.objects.update_or_create(pk=1, defaults=changes)
    if "trial_percent" in changes:
        _restart_split()
    else:
        blend_changed()


@transaction.atomic
def end_split(*, adopt: bool) -> None:
    """Give everyone blend A, which with `adopt` first takes B's weights."""
    if adopt:
        Recommender.objects.update(weight=F("trial_weight"))
    change_settings(trial_percent=0)


def _restart_split() -> None:
    """Results from before a change of weights or of who gets which would describe another experiment."""
    FeedSettings.objects.update(trial_started_at=timezone.now() if feed_settings().trial_percent else None)
    blend_changed()
