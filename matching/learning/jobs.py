"""Every process loads this module, so the jobs import the numerical code only when they have work for it."""

from datetime import time, timedelta

from django.db import transaction

from cmb.queue.jobs import batch_job, job, periodic
from matching.feed.jobs import deal_ahead
from matching.feed.supply import deal_for_visits
from matching.learning import noon, outside_copies, versions
from matching.learning.models import NoonBatch


@periodic("learning.nightly", daily_at=time(3, 30), queue="training", attempts=3)
def train_nightly() -> None:
    train_now("")


@periodic("learning.sweep", daily_at=time(3, 15), queue="training")
def sweep_tables() -> None:
    versions.sweep()


@periodic("learning.renew_copies", every=timedelta(hours=20), queue="training")
def renew_copies() -> None:
    outside_copies.renew()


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
