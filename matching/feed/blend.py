"""The models and their weights. Scores of different models are not comparable, so lists are blended by rank."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from cmb.redis.client import get_bulk_client
from matching.feed.deck import drop_unserved
from matching.feed.models import FeedSettings, Recommender
from matching.feed.recommendations import Recommendations

T = TypeVar("T")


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


def in_trial(person: Any, percent: int) -> Any:
    """Whether a profile id (or each of an int64 array) gets blend B. Ids are dealt evenly over the hundred slots."""
    return (person * 2_654_435_761 % 2**32) * 100 // 2**32 < percent


def feed_settings() -> FeedSettings:
    return FeedSettings.objects.first() or FeedSettings(pk=1)


def models_in_use(viewer: int) -> set[int]:
    weight = "trial_weight" if in_trial(viewer, feed_settings().trial_percent) else "weight"
    return set(Recommender.objects.filter(retired=False, **{f"{weight}__gt": 0}).values_list("pk", flat=True))


def blend_changed() -> None:
    """Call after changing weights or settings, so that every deck is dealt anew."""
    FeedSettings.objects.get_or_create(pk=1)
    FeedSettings.objects.update(version=F("version") + 1)


@transaction.atomic
def open_model(name: str) -> Recommender:
    """The model to write lists for: created if it is new, brought back if it was retired."""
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
