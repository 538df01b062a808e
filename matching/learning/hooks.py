from collections import Counter
from functools import partial
from typing import Any, TypedDict

from django.utils.translation import gettext_lazy as _
from rest_framework.fields import DateField

from cmb import indexes, personal_data
from cmb.events import Delivery, batch_subscriber, subscriber
from cmb.indexes import Index
from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.chat import kinds
from matching.feed.events import ListsRanLow, ModelRetired, Swiped
from matching.feed.models import Recommender
from matching.learning import jobs, outside_copies, versions
from matching.learning.events import RolledBack, TableReleased, WentLive
from matching.learning.models import Version
from matching.learning.pace import Pace
from matching.people.events import (
    Changed,
    Joined,
    MemberEvent,
)

# Someone who is deciding is looking at their feed right now.
AFTER_DECIDING, AFTER_CHANGING, AFTER_RUNNING_LOW = 3, 2, 1

_serving_models = Statement(
    "SELECT m.id FROM learning_version v JOIN feed_recommender m ON m.id = v.model_id"
    " WHERE v.state = 'live' AND NOT m.retired"
)


def repair_vectors() -> None:
    """Loaded vectors come back from storage, and trained ones are learned again."""
    outside_copies.restore()
    if any(version.kind == Version.Kind.TRAINED for version in versions.reconcile()):
        jobs.train_now.enqueue_durably("")
    unranked = versions.serving().filter(ranked_at=None).values_list("pk", flat=True)
    jobs.rank_with.enqueue_many_durably(map(str, unranked))


# A whole city's noon batch must not hold up a message.
kinds.register(
    "noon_batch",
    {"date": DateField(help_text="The day, in my time zone.")},
    push_priority=0,
    body=_("Today's people are ready for you."),
)

indexes.register(Index("vectors", 1, ["vectors:{*"], repair_vectors, backed_up_as="hash"))
indexes.register(Index("refill counters", 1, ["pace:{*"]))


@batch_subscriber("learning.refill_swiping", Swiped, delivery=Delivery.BEST_EFFORT)
def refill_swiping(swipes: list[Swiped]) -> None:
    for swiped, count in Counter(swipes).items():
        Pace(get_client(), swiped.viewer).count(count, liked=swiped.liked, when_due=partial(_refill, swiped.viewer))


def _refill(viewer: int) -> None:
    if _serving_models.rows():
        jobs.refill.enqueue(str(viewer), priority=AFTER_DECIDING)


@subscriber("learning.refill_low", ListsRanLow, delivery=Delivery.BEST_EFFORT)
def refill_low(low: ListsRanLow) -> None:
    is_ours = any(model in low.models for (model,) in _serving_models.rows())
    if is_ours and Pace(get_client(), low.viewer).is_due_when_low():
        jobs.refill.enqueue(str(low.viewer), priority=AFTER_RUNNING_LOW)


@batch_subscriber("learning.refill_changed", Joined, Changed)
def refill_changed(changes: list[MemberEvent]) -> None:
    if _serving_models.rows():
        jobs.refill.enqueue_many([str(change.profile) for change in changes], priority=AFTER_CHANGING)


@subscriber("learning.ensure_ranking", WentLive)
def ensure_ranking(live: WentLive) -> None:
    jobs.rank_with.enqueue_durably(str(live.version), delay=versions.RANKING_GRACE)


@subscriber("learning.rank_again", RolledBack)
def rank_again(rolled_back: RolledBack) -> None:
    jobs.rank_with.enqueue_durably(str(rolled_back.version))


@subscriber("learning.free_vectors", ModelRetired, delivery=Delivery.IN_TRANSACTION)
def free_vectors(retired: ModelRetired) -> None:
    versions.drop_all(Recommender.objects.get(pk=retired.model))


@batch_subscriber("learning.drop_table", TableReleased, writes_index=True)
def drop_tables(released: list[TableReleased]) -> None:
    versions.drop_unused([one.table for one in released])


class ExportedVector(TypedDict):
    model: str
    version: int
    features: list[float]


@personal_data.exporter("vectors", shape=list[ExportedVector])
def export_vectors(person: int) -> list[dict[str, Any]]:
    exported = []
    for version in Version.objects.filter(state__in=versions.IN_REDIS).select_related("model"):
        for name in version.tables:
            vectors, known = versions.table_of(version, name).read([person])
            if known[0]:
                exported.append({"model": version.model.name, "version": version.pk, "features": vectors[0].tolist()})
    return exported


@personal_data.eraser("vectors")
def erase_vectors(person: int) -> None:
    Pace(get_client(), person).forget()
    for version in Version.objects.filter(state__in=versions.IN_REDIS):
        for name in version.tables:
            versions.table_of(version, name).remove(person)
