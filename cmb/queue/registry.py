"""What a declared job is, and the list of them. Jobs are declared with the decorators of `cmb.queue.jobs`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

from cmb.hooks import Registry
from cmb.queue import durable
from cmb.queue.models import PeriodicRun
from cmb.queue.structure import Lease, PriorityQueue
from cmb.redis.client import get_client

LONGEST_BACKOFF = timedelta(hours=1)
# A job that runs more often than this loses nothing by one extra run after Redis was lost, so SQL is not told.
SHORTEST_RECORDED_PERIOD = timedelta(minutes=5)


@dataclass(kw_only=True, eq=False)
class Job(ABC):
    name: str
    queue: str = "default"
    size: int = 1
    attempts: int = 8
    backoff: timedelta = timedelta(seconds=2)
    lease: timedelta = timedelta(seconds=30)
    threads: int = 1
    alert: str = ""

    def __post_init__(self) -> None:
        for name in (self.name, self.queue):
            self._require(bool(re.fullmatch(r"[\w.:-]{1,100}", name)), f"{name!r} is not 1 to 100 of a-z 0-9 _ . : -")
        self._require(min(self.size, self.attempts, self.threads) >= 1, "size, attempts and threads must be at least 1")
        self._require(self.size == 1 or self.attempts >= 2, "a batch needs 2 attempts, so that each item has one alone")
        self._require(self.lease >= timedelta(seconds=1), "lease must be at least a second")

    @property
    def structure(self) -> PriorityQueue:
        return PriorityQueue(get_client(), self.name)

    @abstractmethod
    def run(self, lease: Lease) -> None:
        """Call the handler on the leased items."""

    def backoff_after(self, attempt: int) -> timedelta:
        return min(self.backoff * (1 << min(attempt - 1, 20)), max(self.backoff, LONGEST_BACKOFF))

    def _require(self, condition: bool, rule: str) -> None:
        if not condition:
            raise ImproperlyConfigured(f"Job {self.name}: {rule}.")


class EnqueuedJob(Job):
    """A larger priority is more urgent. `at` or `delay` says when the item is due; without them it is due now."""

    def enqueue(
        self, item: str, *, priority: float = 0, at: datetime | None = None, delay: timedelta | None = None
    ) -> None:
        """Add the item to Redis at once, whatever becomes of the caller's transaction."""
        self.structure.enqueue({item: priority}, at=at, delay=delay)

    def enqueue_many(
        self, items: Iterable[str], *, priority: float = 0, at: datetime | None = None, delay: timedelta | None = None
    ) -> None:
        """`items` may be a mapping, which gives each item its own priority."""
        self.structure.enqueue(_priorities(items, priority), at=at, delay=delay)

    def enqueue_durably(
        self, item: str, *, priority: float = 0, at: datetime | None = None, delay: timedelta | None = None
    ) -> None:
        """Write a row in the caller's transaction. If that commits, the item runs, whatever becomes of Redis."""
        durable.enqueue(self.name, {item: priority}, at, delay)

    def enqueue_many_durably(
        self, items: Iterable[str], *, priority: float = 0, at: datetime | None = None, delay: timedelta | None = None
    ) -> None:
        durable.enqueue(self.name, _priorities(items, priority), at, delay)


@dataclass(kw_only=True, eq=False)
class ItemJob(EnqueuedJob):
    handler: Callable[[str], object]

    def __call__(self, item: str) -> None:
        self.handler(item)

    def run(self, lease: Lease) -> None:
        self.handler(lease.items[0])


@dataclass(kw_only=True, eq=False)
class BatchJob(EnqueuedJob):
    handler: Callable[[list[str]], object]

    def __call__(self, items: list[str]) -> None:
        self.handler(items)

    def run(self, lease: Lease) -> None:
        self.handler(lease.items.copy())


@dataclass(kw_only=True, eq=False)
class PeriodicJob(Job):
    """Its queue holds one item, so runs never overlap. Periods are counted from the epoch plus `offset`."""

    handler: Callable[[], object]
    period: timedelta
    offset: timedelta = timedelta(0)
    runs_when_new: bool = True
    runs_without_queue: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.period >= timedelta(milliseconds=10), "every must be at least 10 ms")

    def __call__(self) -> None:
        self.handler()

    def tick(self) -> float:
        """Enqueue this period's run, unless a worker has. Return the seconds until the next period."""
        return self.structure.tick("run", self.period, self.offset)

    def run(self, lease: Lease) -> None:
        if self.period < SHORTEST_RECORDED_PERIOD:
            self.handler()
            return
        now = lease.taken_at
        period_began = now - (now - datetime.fromtimestamp(0, UTC) - self.offset) % self.period
        last = PeriodicRun.objects.filter(job=self.name).first()
        if last and last.began_at >= period_began:
            return
        if last or self.runs_when_new:
            self.handler()
        PeriodicRun(job=self.name, began_at=now).save()


JOBS: Registry[Job] = Registry("jobs")

J = TypeVar("J", bound=Job)


def register[J: Job](job: J) -> J:
    JOBS.add(job.name, job)
    return job


def queue_names() -> list[str]:
    return sorted({job.queue for job in JOBS.values()})


def jobs_in(queues: Iterable[str] | None = None) -> list[Job]:
    """The jobs of the given queues, or of all."""
    known = queue_names()
    wanted = set(known if queues is None else queues)
    if unknown := wanted.difference(known):
        raise LookupError(f"No queue is named {', '.join(sorted(unknown))}. The queues are: {', '.join(known)}.")
    return [job for _, job in sorted(JOBS.items()) if job.queue in wanted]


def _priorities(items: Iterable[str], priority: float) -> Mapping[str, float]:
    if isinstance(items, str):
        raise TypeError(f"Expected several items, not the one text {items!r}.")
    return items if isinstance(items, Mapping) else dict.fromkeys(items, priority)
