"""Items with a row in SQL, from which they come back when Redis has lost them or never got them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from redis.exceptions import RedisClusterException, RedisError

from cmb.queue.models import DurableItem
from cmb.queue.structure import MAX_BATCH, Lease, PriorityQueue, check_entries, chunks
from cmb.redis.client import get_client

logger = logging.getLogger(__name__)

REDIS_ERRORS = (RedisError, RedisClusterException)
# PostgreSQL indexes values of up to 2,700 bytes.
MAX_ITEM_BYTES = 2_000
FIRST_CHECK = timedelta(seconds=2)
LONGEST_UNCHECKED = timedelta(minutes=10)


def enqueue(job: str, priorities: Mapping[str, float], at: datetime | None, delay: timedelta | None) -> None:
    check_entries(priorities, at, delay)
    for item in priorities:
        if len(item.encode()) > MAX_ITEM_BYTES or "\0" in item:
            raise ValueError(f"A durable item has at most {MAX_ITEM_BYTES} bytes and no NUL: {item[:50]!r}.")
    now = timezone.now()
    due_at = now + delay if delay else at
    check_at = max(due_at or now, now) + FIRST_CHECK
    rows = DurableItem.objects.bulk_create(
        DurableItem(job=job, item=item, priority=priority, created_at=now, due_at=due_at, check_at=check_at)
        for item, priority in priorities.items()
    )

    def push_if_possible() -> None:
        try:
            _push(rows)
        except REDIS_ERRORS as error:
            logger.warning("Redis did not take %s; it will be enqueued from SQL: %s", job, error)

    transaction.on_commit(push_if_possible)


def rows_behind(job: str, lease: Lease) -> list[DurableItem]:
    """Read before the handler starts: a row that is committed later asks for another run."""
    # A plain item may hold a NUL, which PostgreSQL refuses even to look for.
    return list(DurableItem.objects.filter(job=job, item__in=[item for item in lease.items if "\0" not in item]))


def settle(rows: Sequence[DurableItem], succeeded: Lease) -> None:
    """Delete the rows that the run has answered. One for a later time was merged away in Redis, so put it back."""
    items = set(succeeded.items)
    ran = [row for row in rows if row.item in items]
    early = {row.pk: row for row in ran if row.due_at and row.due_at > succeeded.taken_at}
    for chunk in chunks(row.pk for row in ran if row.pk not in early):
        DurableItem.objects.filter(pk__in=chunk).delete()
    _push(early.values())


def forget(job: str, deaths: Mapping[str, datetime]) -> None:
    """Delete the rows of dead items, except those that ask for a run after the death."""
    rows = DurableItem.objects.filter(job=job, item__in=[item for item in deaths if "\0" not in item])
    for chunk in chunks([row.pk for row in rows if _died_with(row, deaths)]):
        DurableItem.objects.filter(pk__in=chunk).delete()


def restore_overdue() -> None:
    """Check the rows that should have run by now, less often as they age. With none, this is one indexed read."""
    now = timezone.now()
    while rows := list(DurableItem.objects.filter(check_at__lte=now).order_by("check_at")[:MAX_BATCH]):
        _restore(rows)
        age = now - max(_wanted_at(row) for row in rows)
        _still_there(rows).update(check_at=now + min(max(age, FIRST_CHECK), LONGEST_UNCHECKED))


def restore_all() -> None:
    last = 0
    while rows := list(DurableItem.objects.filter(pk__gt=last).order_by("pk")[:MAX_BATCH]):
        _restore(rows)
        last = rows[-1].pk


def _restore(rows: Iterable[DurableItem]) -> None:
    by_job = defaultdict(list)
    for row in rows:
        by_job[row.job].append(row)
    lost = []
    for job, job_rows in by_job.items():
        queue, items = PriorityQueue(get_client(), job), [row.item for row in job_rows]
        under_way, deaths = queue.under_way(items), queue.deaths(items)
        lost += [row for row in job_rows if row.item not in under_way and not _died_with(row, deaths)]
    # A worker deletes the row before it removes the item, so reading again tells the finished from the lost.
    _push(_still_there(lost))


def _push(rows: Iterable[DurableItem]) -> None:
    groups: dict[tuple[str, datetime | None], dict[str, float]] = defaultdict(dict)
    for row in rows:
        priorities = groups[row.job, row.due_at]
        priorities[row.item] = max(row.priority, priorities.get(row.item, row.priority))
    for (job, due_at), priorities in groups.items():
        PriorityQueue(get_client(), job).enqueue(priorities, at=due_at, durable=True)


def _still_there(rows: Iterable[DurableItem]) -> QuerySet[DurableItem]:
    return DurableItem.objects.filter(pk__in=[row.pk for row in rows]).order_by("pk")


def _wanted_at(row: DurableItem) -> datetime:
    return max(row.due_at or row.created_at, row.created_at)


def _died_with(row: DurableItem, deaths: Mapping[str, datetime]) -> bool:
    return row.item in deaths and deaths[row.item] >= _wanted_at(row)
