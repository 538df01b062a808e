"""Every process loads this module, so the jobs import the numerical code only when they have work for it."""

from datetime import time, timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from cmb import mending, outbox, personal_data
from cmb.queue.jobs import batch_job, job, periodic
from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.decisions.models import Verdict
from matching.feed.dealing import deal_for_visits, list_ran_low
from matching.feed.jobs import deal_ahead
from matching.feed.reactions import decided
from matching.learning import noon, versions
from matching.learning.models import NoonBatch, Version
from matching.learning.pace import Pace
from matching.people.services import PROFILE_CHANGED

# Someone who is deciding is looking at their feed right now.
AFTER_DECIDING, AFTER_CHANGING, AFTER_RUNNING_LOW = 3, 2, 1

_serving_models = Statement(
    "SELECT m.id FROM learning_version v JOIN feed_recommender m ON m.id = v.model_id"
    " WHERE v.state = 'live' AND NOT m.retired"
)


@periodic("learning.nightly", daily_at=time(3, 30), queue="training", attempts=3)
def train_nightly() -> None:
    train_now("")


@periodic("learning.sweep", daily_at=time(3, 15), queue="training")
def sweep_tables() -> None:
    versions.sweep()


@job("learning.train", queue="training", attempts=3)
def train_now(_: str) -> None:
    from matching.learning.training import train

    train()


@job("learning.rank_everyone", queue="training", attempts=3)
def rank_with(version_id: str) -> None:
    for version in versions.serving().filter(pk=version_id, ranked_at=None):
        from matching.learning.everyone import rank_everyone

        rank_everyone(version)


@batch_job("learning.refill", queue="feed", size=20)
def refill(people: list[str]) -> None:
    deal_ahead.enqueue_many(map(str, _refill(people, restart_decks=False)))


@batch_job("learning.refill_for_noon", queue="noon", size=20)
def refill_for_noon(people: list[str]) -> None:
    _refill(people, restart_decks=True)
    deal_for_visits(list(map(int, people)))


def _refill(people: list[str], *, restart_decks: bool) -> list[int]:
    if not (serving := list(versions.serving())):
        return []
    from matching.learning import refills

    return refills.refill(list(map(int, people)), serving, restart_decks=restart_decks)


@periodic("learning.plan_noon", every=timedelta(minutes=10), queue="noon")
def plan_noon() -> None:
    for zone, moment in noon.unplanned():
        for due, people in noon.schedule(zone, moment):
            refill_for_noon.enqueue_many(people, at=due)
        with transaction.atomic():
            batch = NoonBatch.objects.get_or_create(zone=zone, noon=moment)[0]
            announce_noon.enqueue_durably(str(batch.pk), at=moment)


@job("learning.announce_noon", queue="noon")
def announce_noon(batch_id: str) -> None:
    for batch in NoonBatch.objects.filter(pk=batch_id):
        noon.announce(batch)


@receiver(decided)
def follow_decision(viewer: int, verdict: Verdict, **_: Any) -> None:
    if Pace(get_client(), viewer).is_due_after_decision(verdict == Verdict.LIKE) and _serving_models.rows():
        refill.enqueue(str(viewer), priority=AFTER_DECIDING)


@receiver(list_ran_low)
def follow_low_list(viewer: int, models: list[int], **_: Any) -> None:
    if any(model in models for (model,) in _serving_models.rows()) and Pace(get_client(), viewer).is_due_when_low():
        refill.enqueue(str(viewer), priority=AFTER_RUNNING_LOW)


@outbox.effect(PROFILE_CHANGED)
def follow_changes(people: list[str]) -> None:
    if _serving_models.rows():
        refill.enqueue_many(people, priority=AFTER_CHANGING)


@outbox.effect(versions.WENT_LIVE)
def ensure_ranking(version_ids: list[str]) -> None:
    rank_with.enqueue_many_durably(version_ids, delay=versions.RANKING_GRACE)


@outbox.effect(versions.ROLLED_BACK)
def rank_again(version_ids: list[str]) -> None:
    rank_with.enqueue_many_durably(version_ids)


outbox.effect(versions.TABLE_RELEASED)(versions.drop_unused)


@mending.step("vectors")
def mend_vectors() -> None:
    """Trained vectors are learned again. Loaded ones must be loaded again."""
    if any(version.kind == Version.Kind.TRAINED for version in versions.reconcile()):
        train_now.enqueue_durably("")


@personal_data.exporter("vectors")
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
