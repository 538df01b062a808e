"""Effects that must follow a commit, even across a crash or an outage of Redis.

A row names what changed. Its effects run right after the commit, and again from the worker until they succeed.
They read SQL for themselves, so order and repeats do not matter.
"""

import logging
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone
from redis import RedisError

from cmb import mending
from cmb.models import OutboxRow

logger = logging.getLogger(__name__)

BATCH = 500
# The sweep leaves a new row alone for this long, since its publisher is applying it.
HEAD_START = timedelta(seconds=1)
LONGEST_BACKOFF_SECONDS = 3600

Effect = Callable[[list[str]], None]
_effects: dict[str, list[Effect]] = defaultdict(list)
_OUTAGES = (RedisError, OperationalError, InterfaceError)


def effect(topic: str) -> Callable[[Effect], Effect]:
    """Subscribe to a topic. An effect runs in the publisher's request, so one that is slow should enqueue a job."""

    def register(function: Effect) -> Effect:
        _effects[topic].append(function)
        return function

    return register


def publish(topic: str, subjects: Iterable[object]) -> None:
    """Record a change in the caller's transaction. Nothing that happens to its effects fails the caller."""
    if not _effects.get(topic):
        return
    due_at = timezone.now() + HEAD_START
    rows = OutboxRow.objects.bulk_create(OutboxRow(topic=topic, subject=str(one), due_at=due_at) for one in subjects)

    def apply_now() -> None:
        with suppress(*_OUTAGES):
            _apply(topic, rows)

    if rows:
        transaction.on_commit(apply_now, robust=True)


def sweep(*, topic: str = "") -> int:
    """Apply the rows that are due, and count them. With a topic, also apply its newest rows."""
    swept = 0
    started = timezone.now()
    if topic:
        owed = OutboxRow.objects.filter(topic=topic, attempts=0, created_at__lte=started)
    else:
        owed = OutboxRow.objects.filter(due_at__lte=started)
    while rows := list(owed.order_by("due_at")[:BATCH]):
        for name in {row.topic for row in rows}:
            _apply(name, [row for row in rows if row.topic == name])
        swept += len(rows)
    return swept


def _apply(topic: str, rows: list[OutboxRow]) -> None:
    try:
        with mending.recorded():
            for function in _effects[topic]:
                function(list(dict.fromkeys(row.subject for row in rows)))
    except _OUTAGES:
        raise
    except Exception:
        if len(rows) == 1:
            _postpone(rows[0])
        else:
            for row in rows:  # One bad row must not hold up the others.
                _apply(topic, [row])
    else:
        OutboxRow.objects.filter(pk__in=[row.pk for row in rows]).delete()


def _postpone(row: OutboxRow) -> None:
    logger.exception("An effect of %s failed", row)
    delay = timedelta(seconds=min(2**row.attempts, LONGEST_BACKOFF_SECONDS))
    OutboxRow.objects.filter(pk=row.pk).update(
        attempts=row.attempts + 1, due_at=timezone.now() + delay, last_error=traceback.format_exc()
    )
