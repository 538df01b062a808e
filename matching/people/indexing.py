"""Keeps the geo index equal to the active profiles in SQL."""

from collections.abc import Sequence

import numpy as np
from django.db.models import Max
from redis import Redis

from cmb.redis.client import get_bulk_client
from cmb.sql import Statement
from matching.people.geo import GeoIndex
from matching.people.models import Profile
from matching.people.preferences import TRAIT_COLUMNS, TRAITS, Traits

BATCH = 20_000

_active = Statement(
    f"SELECT {', '.join(TRAIT_COLUMNS)} FROM people_profile"
    " WHERE id IN INTEGERS(:ids) AND status = 'active' ORDER BY id"
)


def active_traits(ids: Sequence[int]) -> Traits:
    """From SQL, by id."""
    return np.array(_active.rows(ids=ids), dtype=TRAITS)


def reindex(client: Redis, ids: Sequence[int]) -> None:
    index = GeoIndex(client)
    for start in range(0, len(ids), BATCH):
        batch = list(ids[start : start + BATCH])
        written, current = None, active_traits(batch)
        # Read again after writing: another process may have indexed a newer change just before ours landed.
        while written is None or written.tobytes() != current.tobytes():
            index.put(current)
            index.remove(set(batch).difference(current["id"].tolist()))
            written, current = current, active_traits(batch)


def last_profile_id() -> int:
    return int(Profile.objects.aggregate(last=Max("id"))["last"] or 0)


def rebuild() -> None:
    GeoIndex(get_bulk_client()).clear()
    reindex(get_bulk_client(), range(1, last_profile_id() + 1))
