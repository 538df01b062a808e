"""Declare background jobs in an app's `jobs.py` with these decorators. Delivery is at least once."""

from collections.abc import Callable
from datetime import time, timedelta
from typing import TypedDict, Unpack

from django.core.exceptions import ImproperlyConfigured

from cmb.queue import durable
from cmb.queue.registry import BatchJob, ItemJob, PeriodicJob, register


class Options(TypedDict, total=False):
    queue: str
    """The group in which staff see and pause the job, and by which `cmb worker --queue` picks it."""
    attempts: int
    """Checkouts after which an item that has not succeeded is a dead letter."""
    backoff: timedelta
    """The wait after the first failure. It doubles with each further one."""
    lease: timedelta
    """How long a dead worker keeps an item. A living one renews it for as long as the handler runs."""
    threads: int
    """How many calls of the handler one worker makes at a time."""
    alert: str
    """For a job that people wait for: the sentence that staff see from its first failure, or after a short wait."""


def job(name: str, **options: Unpack[Options]) -> Callable[[Callable[[str], object]], ItemJob]:
    """Declare a handler of one item."""
    return lambda handler: register(ItemJob(name=name, handler=handler, **options))


def batch_job(
    name: str, *, size: int = 100, **options: Unpack[Options]
) -> Callable[[Callable[[list[str]], object]], BatchJob]:
    """Declare a handler of up to `size` items. If it raises, it is called again with each of them alone."""
    return lambda handler: register(BatchJob(name=name, handler=handler, size=size, **options))


def periodic(
    name: str,
    *,
    every: timedelta | None = None,
    offset: timedelta = timedelta(0),
    daily_at: time | None = None,
    runs_without_queue: bool = False,
    **options: Unpack[Options],
) -> Callable[[Callable[[], object]], PeriodicJob]:
    """Declare a handler that runs once in `every` period, `offset` after the round time, or daily at a time in UTC.

    With `runs_without_queue`, every worker calls it twice a second while the Cluster's primary with its queue is down.
    """
    if (every is None) == (daily_at is None):
        raise ImproperlyConfigured(f"Job {name}: give either every or daily_at.")
    period = timedelta(days=1) if every is None else every
    if daily_at is not None:
        if daily_at.tzinfo and daily_at.utcoffset() != timedelta(0):
            raise ImproperlyConfigured(f"Job {name}: daily_at is a time in UTC.")
        offset += timedelta(hours=daily_at.hour, minutes=daily_at.minute, seconds=daily_at.second)
    if period < timedelta(seconds=30):
        # What runs this often should not wait long for a dead worker.
        options.setdefault("lease", timedelta(seconds=10))
    return lambda handler: register(
        PeriodicJob(
            name=name,
            handler=handler,
            period=period,
            offset=offset,
            runs_when_new=daily_at is None,
            runs_without_queue=runs_without_queue,
            **options,
        )
    )


@periodic("queue.restore_durable", every=durable.FIRST_CHECK, queue="system")
def restore_durable() -> None:
    durable.restore_overdue()
