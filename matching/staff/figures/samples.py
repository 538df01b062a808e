"""What Redis holds for a sample of people, since it must not be scanned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cmb.redis.client import get_bulk_client
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations
from matching.feed.seen import COUNT_BYTES, HASHES, SeenFilter

SAMPLE = 400


def sample(people: NDArray[np.int64]) -> list[int]:
    return [int(one) for one in np.random.default_rng().choice(people, min(SAMPLE, len(people)), replace=False)]


def share_with_a_list(people: list[int]) -> dict[str, float]:
    """Per live model."""
    shares = {}
    for model in Recommender.objects.filter(retired=False) if people else ():
        lists = Recommendations(get_bulk_client(), model.pk)
        shares[str(model.pk)] = sum(len(lists.read(person, 1)) for person in people) / len(people)
    return shares


def seen_filters(people: list[int]) -> dict[str, Any]:
    filters = [bloom for person in people if (bloom := SeenFilter(get_bulk_client(), person).read())]
    if not filters:
        return {}
    bits_set = np.array([int.from_bytes(one.packed[COUNT_BYTES:]).bit_count() / one.size for one in filters])
    return {
        "sampled": len(filters),
        "mean_fill": float(np.mean([one.fill for one in filters])),
        "highest_fill": max(one.fill for one in filters),
        "mean_bytes": round(np.mean([len(one.packed) for one in filters])),
        "mean_false_positives": float((bits_set**HASHES).mean()),
        "highest_false_positives": float((bits_set**HASHES).max()),
    }
