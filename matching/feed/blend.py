"""The models and their weights. Scores of different models are not comparable, so lists are blended by rank."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from cmb import events
from cmb.redis.client import get_bulk_client
from matching.feed.deck import drop_unserved
from matching.feed.events import SplitEnded
from matching.feed.models import FeedSettings, Recommender
from matching.feed.recommendations import Recommendations

T = TypeVar("T")
_GOLDEN = 2_654_435_761


def interleave[T](streams: Iterable[tuple[float, Iterator[T]]]) -> Iterator[T]:
    """Take from each stream in proportion to its weight, keeping its order, and only when its turn has come."""
    turns = [(0.5 / weight, index, weight, stream) for index, (weight, stream) in enumerate(streams) if weight > 0]
    heapq.heapify(turns)
    while turns:
        due, index, weight, stream = turns[0]
        item = next(stream, None)
        if item is None:
            heapq.heappop(turns)
        else:
            heapq.heapreplace(turns, (due + 1 / weight, index, weight, stream))
            yield item


def in_trial(person: Any, percent: int, seed: int) -> Any:
    """Whether a profile id (or each of an int64 array) gets blend B. Each seed deals the ids over the slots anew."""
    spread = person * _GOLDEN % 2**32
    return (spread ^ ((spread >> 8 ^ seed) * seed % 2**32)) * 100 // 2**32 < percent


def feed_settings() -> FeedSettings:
    return FeedSettings.objects.first() or FeedSettings(pk=1)


def models_in_use(viewer: int) -> set[int]:
    settings = feed_settings()
    weight = "trial_weight" if in_trial(viewer, settings.trial_percent, settings.trial_seed) else "weight"
    return set(Recommender.objects.filter(retired=False, **{f"{weight}__gt": 0}).values_list("pk", flat=True))


def blend_changed() -> None:
    """Call after changing weights or settings, so that every deck is dealt anew."""
    FeedSettings.objects.get_or_create(pk=1)
    FeedSettings.objects.update(version=F("version") + 1)


@contextmanager
def restarting_split(ending: str) -> Iterator[None]:
    """Put it around a change to the blends or to who gets which. Earlier cards would describe another experiment.

    A running split ends for the reason `ending`. If there is to be one afterwards, its groups are drawn afresh.
    """
    with transaction.atomic():
        before = feed_settings()
        dealing = Recommender.objects.filter(retired=False).exclude(refreshed_at=None).order_by("name")
        weights = tuple(dealing.values_list("name", "weight", "trial_weight"))
        yield
        if before.trial_percent and before.trial_started_at:
            events.publish(
                SplitEnded(before.trial_started_at, before.trial_percent, before.trial_seed, weights, ending)
            )
        if feed_settings().trial_percent:
            seed = (before.trial_seed + 1) * _GOLDEN % 2**31
            FeedSettings.objects.update(trial_started_at=timezone.now(), trial_seed=seed)
            blend_changed()
        elif before.trial_percent:
            FeedSettings.objects.update(trial_started_at=None)
            blend_changed()


@transaction.atomic
def open_model(name: str) -> Recommender:
    """The model to write lists for: created if it is new, brought back if it was retired."""
    is_in_use = Recommender.objects.filter(name=name, retired=False).exists()
    with nullcontext() if is_in_use else restarting_split(f"{name} joined both blends."):
        model = Recommender.objects.get_or_create(name=name)[0]
        model.retired, model.refreshed_at = False, timezone.now()
        model.save(update_fields=["retired", "refreshed_at"])
    return model


def replace_lists(model: int, lists: Sequence[tuple[int, Sequence[int]]], *, restart_decks: bool = True) -> list[int]:
    """Store lists (best first) and return the people whose decks should be dealt again.

    Without `restart_decks`, cards already served stay on top, as suits someone who is in the middle of a visit.
    """
    Recommendations(get_bulk_client(), model).replace(lists)
    return drop_unserved(get_bulk_client(), [person for person, _ in lists], restart=restart_decks)
