"""What staff see of the queues and do to them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction

from cmb.queue import durable
from cmb.queue.models import Queue
from cmb.queue.registry import Job, jobs_in, queue_names
from cmb.queue.structure import MAX_BATCH, WAKE_CHANNEL, Counts, chunks
from cmb.redis.client import get_client

PAUSES_CHANGED = b"pauses"


@dataclass(frozen=True)
class QueueStatistics:
    name: str
    paused: bool
    total: Counts
    jobs: dict[str, Counts]


def statistics() -> list[QueueStatistics]:
    """One Redis call per job, however much is waiting."""
    paused = paused_queues()
    counts = {name: {job.name: job.structure.counts() for job in jobs_in([name])} for name in queue_names()}
    return [QueueStatistics(name, name in paused, sum(jobs.values(), Counts()), jobs) for name, jobs in counts.items()]


def paused_queues() -> set[str]:
    return set(Queue.objects.filter(paused=True).values_list("name", flat=True))


def set_paused(name: str, *, paused: bool) -> Queue:
    """A paused queue takes items and starts none. The pause is in SQL, so losing Redis does not end it."""
    queue, _ = Queue.objects.update_or_create(name=name, defaults={"paused": paused})
    transaction.on_commit(_announce_pauses)
    return queue


def retry_dead(job: Job, items: Iterable[str] | None = None) -> int:
    """Give the dead letters named, or all, a fresh set of attempts."""
    return job.structure.retry_dead(_all_dead(job) if items is None else items)


def discard_dead(job: Job, items: Iterable[str] | None = None) -> int:
    """Drop the dead letters named, or all, with their rows in SQL."""
    structure, discarded = job.structure, 0
    for chunk in chunks(_all_dead(job) if items is None else items):
        durable.forget(job.name, structure.deaths(chunk))
        discarded += structure.discard_dead(chunk)
    return discarded


def _all_dead(job: Job) -> list[str]:
    # Listed before any is retried, or those that die again at once would keep this going.
    structure = job.structure
    pages = range(0, structure.counts().dead, MAX_BATCH)
    return [letter.item for start in pages for letter in structure.dead_letters(start)]


def _announce_pauses() -> None:
    # Workers also look for themselves, every few seconds.
    with suppress(*durable.REDIS_ERRORS):
        get_client().publish(WAKE_CHANNEL, PAUSES_CHANGED)
