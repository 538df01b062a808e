"""Runs one job's items, a checkout at a time."""

import logging
import traceback
from datetime import timedelta

from django import db
from redis.exceptions import ClusterError, OutOfMemoryError, ReadOnlyError
from redis.exceptions import ConnectionError as RedisConnectionError

from cmb.queue import durable, vitals
from cmb.queue.registry import Job
from cmb.queue.structure import Idle, Lease

logger = logging.getLogger(__name__)

LONGEST_TRACEBACK = 8_000
OUTAGE_BACKOFF = timedelta(seconds=1)
# Not a timeout, which the item itself may have caused.
REDIS_OUTAGES = (RedisConnectionError, ClusterError, OutOfMemoryError, ReadOnlyError)


class OutageError(Exception):
    """The items were given back without losing an attempt."""


class Runner:
    """With `strict`, a handler's exception is raised as well as recorded."""

    def __init__(self, job: Job, *, strict: bool = False) -> None:
        self.job = job
        self.strict = strict
        self.structure = job.structure
        self.held: Lease | None = None
        self.checkouts = 0
        self.succeeded = 0
        self._finished: Lease | None = None

    def step(self) -> Idle | None:
        """Run what is next, or say how long there is nothing. What succeeds is removed by the next step or `flush`."""
        job = self.job
        lease = self.structure.checkout(limit=job.size, lease=job.lease, attempts=job.attempts, finished=self._finished)
        self._finished = None
        if isinstance(lease, Idle):
            return lease
        self.held = lease
        self.checkouts += 1
        try:
            self._run(lease)
        finally:
            self.held = None
        return None

    def flush(self) -> None:
        if self._finished:
            self.structure.remove(self._finished)
            self._finished = None

    def _run(self, lease: Lease) -> None:
        error = self._attempt(lease)
        if error is None:
            self._finished = lease
            self.succeeded += len(lease.items)
        elif isinstance(error, REDIS_OUTAGES) or _database_is_down(error):
            self.structure.release(lease, OUTAGE_BACKOFF, counted=False)
            raise OutageError(str(error)) from error
        elif len(lease.items) > 1 and not self.strict:
            logger.warning("A batch of %s failed with %r; trying its items one by one.", self.job.name, error)
            self._run_singly(lease)
        else:
            self._fail(lease, error)

    def _run_singly(self, lease: Lease) -> None:
        for index, item in enumerate(lease.items):
            try:
                self._run(lease.of([item]))
            except OutageError:
                self.structure.release(lease.of(lease.items[index:]), OUTAGE_BACKOFF, counted=False)
                raise
            self.flush()

    def _attempt(self, lease: Lease) -> Exception | SystemExit | None:
        try:
            rows = durable.rows_behind(self.job.name, lease) if lease.durable else None
            self.job.run(lease)
            if rows:
                durable.settle(rows, lease)
        except (Exception, SystemExit) as error:
            close_stale_connections()
            return error
        return None

    def _fail(self, lease: Lease, error: BaseException) -> None:
        job = self.job
        logger.error(
            "%s(%.100r) failed, attempt %d of %d.",
            job.name,
            lease.items[0],
            lease.attempt,
            job.attempts,
            exc_info=error,
        )
        if lease.attempt < job.attempts:
            self.structure.release(lease, job.backoff_after(lease.attempt))
        else:
            self.structure.bury(lease, _shorten("".join(traceback.format_exception(error))))
        if job.alert:
            vitals.note_failure(job, error)
        if self.strict:
            raise error


def close_stale_connections() -> None:
    """Drop the connections that a database restart has broken, but never one with a transaction open."""
    for connection in db.connections.all(initialized_only=True):
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
            if connection.connection is not None and not connection.is_usable():
                connection.close()


def _database_is_down(error: BaseException) -> bool:
    if not isinstance(error, db.OperationalError | db.InterfaceError):
        return False
    try:
        with db.connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except db.Error:
        return True
    return False


def _shorten(text: str) -> str:
    half = LONGEST_TRACEBACK // 2
    return text if len(text) <= LONGEST_TRACEBACK else f"{text[:half]}\n[...]\n{text[-half:]}"
