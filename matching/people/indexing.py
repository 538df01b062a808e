"""Keeps the geo index equal to the active profiles in SQL."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from django.db.models import Max
from redis import Redis

from cmb.redis.client import get_bulk_client
from cmb.sql import Statement
from matching.people import activity
from matching.people.activity import LAST_HERE_SQL, PROMINENT_SQL, RECENT
from matching.people.attributes.definitions import VERSION_SQL, at_version
from matching.people.attributes.packing import Layout, layout_of
from matching.people.geo import LATELY, RECORD, GeoIndex, Records
from matching.people.models import Profile
from matching.people.preferences import TRAIT_COLUMNS, TRAITS, Traits

BATCH = 20_000
# Those that keep the index in step, for callers that must wait for them.
SUBSCRIBER, LOAD_SUBSCRIBER = "people.index", "people.index_loaded"

# How long the worker may be down without leaving records that make searches slower.
DEMOTION_WINDOW = timedelta(days=7)

_DAY_SQL = f"CAST(REPLACE(SUBSTR(CAST({LAST_HERE_SQL} AS text), 1, 10), '-', '') AS integer)"
# The fields of RECORD that are not columns.
_COMPUTED_SQL = {
    "last_here": f"CASE WHEN {LAST_HERE_SQL} > :recent THEN {LATELY} ELSE {_DAY_SQL} END",
    "prominent": PROMINENT_SQL,
}
_ACTIVE_SQL = "FROM people_profile c WHERE id IN INTEGERS(:ids) AND status = 'active' AND NOT held ORDER BY id"
_active, _records = (
    Statement(f"SELECT {', '.join(columns)}, packed_record, {VERSION_SQL} {_ACTIVE_SQL}")
    for columns in (TRAIT_COLUMNS, [_COMPUTED_SQL.get(name, name) for name in RECORD.names or ()])
)


def active_traits(ids: Sequence[int], layout: Layout | None = None) -> Traits:
    """From SQL, by id, and joined to their attributes in the present layout or the one given."""
    return _with_attributes(_active.rows(ids=ids), TRAITS, layout)


def active_records(ids: Sequence[int]) -> Records:
    """What the index should hold of them."""
    return _with_attributes(_records.rows(ids=ids, recent=activity.recent()), RECORD)


def _with_attributes(rows: list[tuple[Any, ...]], dtype: np.dtype[np.void], layout: Layout | None = None) -> Records:
    layout = layout or layout_of(at_version(rows[0][-1] if rows else None))
    return layout.joined(np.array([row[:-2] for row in rows], dtype), layout.read(row[-2] for row in rows))


def reindex(client: Redis, ids: Sequence[int]) -> None:
    index = GeoIndex(client)
    for start in range(0, len(ids), BATCH):
        batch = list(ids[start : start + BATCH])
        written, current = None, active_records(batch)
        # Read again after writing: another process may have indexed a newer change just before ours landed.
        while written is None or written.tobytes() != current.tobytes():
            try:
                index.put(current)
            finally:  # It raises if one primary is down, when the others can still take the removals.
                index.remove(set(batch).difference(current["id"].tolist()))
            written, current = current, active_records(batch)


def demote_absent() -> None:
    """Reindex those who have lately stopped being recent. Until then SQL turns them down, at some cost in time."""
    absent = activity.away_between(RECENT, RECENT + DEMOTION_WINDOW)
    reindex(get_bulk_client(), list(absent.values_list("pk", flat=True)))


def last_profile_id() -> int:
    return int(Profile.objects.aggregate(last=Max("id"))["last"] or 0)


def rebuild() -> None:
    GeoIndex(get_bulk_client()).clear()
    reindex(get_bulk_client(), range(1, last_profile_id() + 1))
