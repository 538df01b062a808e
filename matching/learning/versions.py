"""Which vectors are live. One SQL transaction switches a whole version in, or rolls it back."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from cmb import events
from cmb.durability import copies, repair
from cmb.errors import ConflictError, UnavailableError
from cmb.redis.client import get_bulk_client
from matching.feed.blend import restarting_split
from matching.feed.models import Recommender
from matching.learning.events import RolledBack, TableReleased, WentLive
from matching.learning.models import TRAINED_MODEL, Version
from matching.learning.vectors import VectorTable, age_of, table_names

EARLIER_KEPT = 2
COPY_PREFIX = "vectors-"
LONGEST_LOAD = timedelta(hours=12)
State = Version.State
IN_REDIS = (State.WAITING, State.LIVE, State.EARLIER)

# Whoever switches a version in ranks with it at once. If they have not finished by then, a worker does.
RANKING_GRACE = timedelta(minutes=15)


def serving() -> QuerySet[Version]:
    return Version.objects.filter(state=State.LIVE, model__retired=False)


def table_of(version: Version, name: str = "") -> VectorTable:
    return VectorTable(get_bulk_client(), version.dimensions, name or version.table)


def seal(table: VectorTable, rows: int) -> None:
    with repair.tracked():
        if not table.seal(rows):
            raise UnavailableError("Redis lost vectors while they were being stored. Nothing changed; try again.")


@transaction.atomic
def add(model: Recommender, *, state: Version.State = State.LIVE, **fields: Any) -> Version:
    """Record a version whose tables are sealed. It replaces any that was waiting and, if live, the live one."""
    versions = lock(model)
    outgoing = list(versions.filter(state=State.WAITING))
    if state == State.LIVE:
        if not versions.filter(state=State.LIVE).update(state=State.EARLIER):
            _join_blends(model)
        outgoing += versions.filter(state=State.EARLIER)[EARLIER_KEPT:]
    version = Version.objects.create(model=model, state=state, **fields)
    _release(outgoing, State.DROPPED)
    if state == State.LIVE:
        events.publish(WentLive(version.pk))
    return version


@transaction.atomic
def roll_back(model: Recommender, *, expected: Version | None = None) -> Version:
    """Make the version before the live one live again, and have a worker rank with it.

    With `expected`, only if that is the live one, so that a second click does not go back further.
    """
    versions = lock(model)
    if Recommender.objects.filter(pk=model.pk, retired=True).exists():
        raise ConflictError(f"{model} is retired, so none of its versions is live.", code="retired")
    if expected and not versions.filter(pk=expected.pk, state=State.LIVE).exists():
        raise ConflictError(f"{expected} is not live.", code="not_live")
    earlier = versions.filter(state=State.EARLIER).first()
    if earlier is None:
        raise ConflictError(f"{model} has no earlier version to go back to.", code="no_earlier_version")
    _release(list(versions.filter(state=State.LIVE)), State.ROLLED_BACK)
    earlier.state, earlier.ranked_at = State.LIVE, None
    earlier.save(update_fields=["state", "ranked_at"])
    events.publish(RolledBack(earlier.pk))
    return earlier


@transaction.atomic
def drop_all(model: Recommender) -> None:
    _release(list(lock(model).filter(state__in=IN_REDIS)), State.DROPPED)


def lock(model: Recommender) -> QuerySet[Version]:
    """The model's versions, which nobody else can change until this transaction ends."""
    Recommender.objects.select_for_update(no_key=True).get(pk=model.pk)
    return Version.objects.filter(model=model)


def drop_unused(names: list[str]) -> None:
    used = {name for version in Version.objects.filter(state__in=IN_REDIS) for name in version.tables}
    for name in set(names) - used:
        VectorTable(get_bulk_client(), 1, name).drop()
        copies.delete(copies.files_of(COPY_PREFIX + name))


def sweep() -> None:
    """Drop the tables that a dead load left behind, or that came back with an older Redis."""
    for model in Recommender.objects.filter(retired=True, name=TRAINED_MODEL):  # Perhaps retired during training.
        drop_all(model)
    released = {name for version in Version.objects.exclude(state__in=IN_REDIS) for name in version.tables}
    drop_unused([name for name in table_names(get_bulk_client()) if name in released or age_of(name) > LONGEST_LOAD])


def reconcile() -> list[Version]:
    """After Redis went back in time: mark the versions that it lacks as lost, and return those that were live."""
    sweep()
    kept = Version.objects.filter(state__in=IN_REDIS)
    lost = [version for version in kept if not all(table_of(version, name).is_sealed() for name in version.tables)]
    _release(lost, State.LOST)
    return [version for version in lost if version.state == State.LIVE]


def _join_blends(model: Recommender) -> None:
    if Recommender.objects.filter(pk=model.pk, retired=False, refreshed_at=None).exists():
        with restarting_split(f"{model} joined both blends."):
            pass


def _release(versions: list[Version], state: Version.State) -> None:
    Version.objects.filter(pk__in=[version.pk for version in versions]).update(state=state)
    events.publish_many(TableReleased(name) for version in versions for name in version.tables)
