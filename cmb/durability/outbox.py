"""What durable subscribers are still owed: one row for each subscriber and event, written in the publisher's commit.

Rows are delivered right after that commit, and again from the worker until they succeed. No row waits for another.
"""

import logging
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone
from redis import DataError, RedisError

from cmb.durability import repair
from cmb.hooks import Registry
from cmb.models import OutboxRow
from cmb.redis.client import get_client
from cmb.redis.shards import is_partly_down
from cmb.sql import Statement, timestamp

logger = logging.getLogger(__name__)

BATCH = 500
# The sweep leaves a new row alone for this long, since its publisher is delivering it.
HEAD_START = timedelta(seconds=1)
LONGEST_BACKOFF_SECONDS = 3600
LONGEST_WAIT_FOR_PRIMARY = timedelta(seconds=30)
_OUTAGES = (RedisError, OperationalError, InterfaceError)
# Redis and SQLite report these mistakes of a caller with the same classes as their outages.
_MISTAKES = ("WRONGTYPE", "wrong number of arguments", "value is not a", "syntax error", "no such ", "no column named")

# By hand, since the ORM would add a millisecond to every change of a profile, and to every empty feed.
_untried = Statement("SELECT 1 FROM cmb_outboxrow WHERE subscriber IN TEXTS(:subscribers) AND attempts = 0 LIMIT 1")
_insert = Statement(
    "INSERT INTO cmb_outboxrow (subscriber, payload, created_at, due_at, attempts, last_error)"
    " SELECT subscribers.value, payloads.value, :now, :due_at, 0, ''"
    " FROM (SELECT value FROM TEXTS(:subscribers)) subscribers, (SELECT value FROM TEXTS(:payloads)) payloads"
    " RETURNING id, subscriber, payload, attempts"
)
_delete = Statement("DELETE FROM cmb_outboxrow WHERE id IN INTEGERS(:ids)")


class Handler(NamedTuple):
    handle: Callable[[list[str]], None]
    at_once: int
    writes_index: bool


class Row(NamedTuple):
    pk: int
    subscriber: str
    payload: str
    attempts: int


HANDLERS: Registry[Handler] = Registry("subscribers")


def add(subscribers: Sequence[str], payloads: Sequence[str]) -> None:
    """In the caller's transaction. Nothing that happens to the deliveries fails the caller."""
    now = timezone.now()
    times = {"now": timestamp(now), "due_at": timestamp(now + HEAD_START)}
    rows = [Row(*row) for row in _insert.rows(subscribers=subscribers, payloads=payloads, **times)]

    def deliver_now() -> None:
        _deliver(rows, set_aside=True)

    transaction.on_commit(deliver_now, robust=True)


def sweep() -> int:
    """Deliver the rows that are due, and count them. An outage is raised once all that it does not stop has gone.

    Rows that need a Cluster's primary that is down are set aside instead, so that those behind them go on.
    """
    return _drain(set_aside=True, due_at__lte=timezone.now())


def catch_up(*subscribers: str) -> int:
    """As `sweep`, for these subscribers' rows that have not been tried or that an outage held up, due or not."""
    if unknown := set(subscribers).difference(HANDLERS):
        raise LookupError(f"No durable subscriber is named {', '.join(unknown)}.")
    if not _untried.rows(subscribers=list(subscribers)):
        return 0
    return _drain(set_aside=False, subscriber__in=subscribers, attempts=0, created_at__lte=timezone.now())


def is_outage(error: Exception) -> bool:
    """Whether a server is at fault, so that the next event would fare no better."""
    mistaken = isinstance(error, DataError) or any(words in str(error) for words in _MISTAKES)
    return isinstance(error, _OUTAGES) and not mistaken


def _drain(*, set_aside: bool, **conditions: object) -> int:
    owed = OutboxRow.objects.filter(**conditions).order_by("due_at").values_list(*Row._fields)
    count = 0
    outages: dict[str, Exception] = {}
    while rows := [Row(*row) for row in owed.exclude(subscriber__in=outages)[:BATCH]]:
        outages |= _deliver(rows, set_aside=set_aside)
        count += len(rows)
    for outage in outages.values():
        raise outage
    return count


def _deliver(rows: Iterable[Row], *, set_aside: bool) -> dict[str, Exception]:
    """Returns the subscribers that an outage stopped. Their rows stay as they were."""
    by_subscriber = defaultdict(list)
    for row in sorted(rows):
        by_subscriber[row.subscriber].append(row)
    for name in by_subscriber.keys() - HANDLERS.keys():
        for row in by_subscriber[name]:
            _postpone(row, f"No installed app has a durable subscriber named {name}.")

    outages: dict[str, Exception] = {}
    done: list[int] = []
    indexing = [name for name, handler in HANDLERS.items() if handler.writes_index and name in by_subscriber]
    if indexing:
        try:
            indexed: list[int] = []
            with repair.tracked():  # Once for all of them, as it costs four round trips.
                for name in indexing:
                    outages |= _call(name, by_subscriber[name], indexed, set_aside)
            done += indexed
        except _OUTAGES as outage:
            outages |= dict.fromkeys(indexing, outage)
    for name in HANDLERS:
        if name in by_subscriber and name not in indexing:
            outages |= _call(name, by_subscriber[name], done, set_aside)
    if done:
        _delete.rows(ids=done)
    return outages


def _call(name: str, rows: list[Row], done: list[int], set_aside: bool) -> dict[str, Exception]:
    handler = HANDLERS[name]
    try:
        for start in range(0, len(rows), handler.at_once):
            _attempt(handler, rows[start : start + handler.at_once], done, set_aside)
    except _OUTAGES as outage:
        return {name: outage}
    return {}


def _attempt(handler: Handler, rows: list[Row], done: list[int], set_aside: bool) -> None:
    try:
        handler.handle(list(dict.fromkeys(row.payload for row in rows)))
    except Exception as error:
        outage = is_outage(error)
        if outage and not (set_aside and isinstance(error, RedisError) and is_partly_down(get_client())):
            raise
        if len(rows) > 1:
            for row in rows:  # One bad row must not hold up the others.
                _attempt(handler, [row], done, set_aside)
        elif outage:
            _wait_for_primary(rows[0], error)
        else:
            logger.exception("The subscriber %s failed", rows[0].subscriber)
            _postpone(rows[0], traceback.format_exc())
    else:
        done.extend(row.pk for row in rows)


def _wait_for_primary(row: Row, error: Exception) -> None:
    """It costs no attempt, so `catch_up` still finds it."""
    now, held_up = timezone.now(), OutboxRow.objects.filter(pk=row.pk)
    for created_at in held_up.values_list("created_at", flat=True):
        wait = min(max(now - created_at, HEAD_START), LONGEST_WAIT_FOR_PRIMARY)
        held_up.update(due_at=now + wait, last_error=f"Waiting for a Redis primary: {error}")


def _postpone(row: Row, error: str) -> None:
    due_at = timezone.now() + timedelta(seconds=min(2**row.attempts, LONGEST_BACKOFF_SECONDS))
    OutboxRow.objects.filter(pk=row.pk).update(attempts=row.attempts + 1, due_at=due_at, last_error=error)
