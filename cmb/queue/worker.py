"""The worker: a thread for each job, so that no job waits for another, woken through Redis's publish and subscribe."""

import logging
import math
import os
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from django import db

from cmb.queue import control, vitals
from cmb.queue.durable import REDIS_ERRORS
from cmb.queue.registry import Job, PeriodicJob, jobs_in
from cmb.queue.runner import OutageError, Runner, close_stale_connections
from cmb.queue.structure import WAKE_CHANNEL
from cmb.redis.client import get_client
from cmb.redis.shards import is_partly_down

logger = logging.getLogger(__name__)

# In seconds. A sleeping thread looks for itself now and then, as a wake-up can be lost and Redis can be emptied.
LONGEST_SLEEP = 5.0
OUTAGE_PAUSE = 0.5
# Database connections are checked between turns: before every item, that would cost more than the queue does.
TURN = 0.25
HEARTBEAT = 0.25

OUTAGES = (*REDIS_ERRORS, OutageError, db.OperationalError, db.InterfaceError)


def run_until_empty(queues: Iterable[str] | None = None, *, periodic: bool = False, strict: bool = True) -> int:
    """Run everything that is due, in this thread, until nothing is. Return how many items succeeded.

    `periodic` first fires the periodic jobs that are due. With `strict`, a handler's exception is raised.
    """
    return Worker(jobs_in(queues), strict=strict).run_until_empty(periodic=periodic)


class Worker:
    def __init__(self, jobs: Sequence[Job], *, strict: bool = False) -> None:
        self._alarms = {Runner(job, strict=strict): threading.Event() for job in jobs for _ in range(job.threads)}
        self._pauses_changed = threading.Event()
        # Nothing runs until SQL has said what is paused.
        self._paused = {job.queue for job in jobs}
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._stopping = False
        self._ended = threading.Event()
        self._outage_logged_at = -math.inf

    def stop(self) -> None:
        """Take no more work. Safe in a signal handler, as it takes no lock."""
        self._stopping = True

    def run(self, *, grace: float) -> None:
        """Work until `stop`; then give running handlers `grace` seconds, and leave the rest to their leases."""
        threads = [_start(runner.job.name, self._serve, runner) for runner in self._alarms]
        threads.append(_start("pauses", self._watch_pauses))
        _start("leases", self._renew_leases)
        try:
            self._listen()
        finally:
            self.stop()
            self._wake_all()
            deadline = time.monotonic() + grace
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
                if thread.is_alive():
                    logger.warning("Gave up waiting for %s; it will run again when its lease ends.", thread.name)
            self._ended.set()

    def run_until_empty(self, *, periodic: bool) -> int:
        """Let the jobs take turns in this thread until a whole round finds nothing: one may enqueue for another."""
        self._paused = control.paused_queues()
        runners = [runner for runner in self._alarms if runner.job.queue not in self._paused]
        for runner in runners:
            if periodic and isinstance(runner.job, PeriodicJob):
                runner.job.tick()
        _start("leases", self._renew_leases)
        try:
            while True:
                before = [runner.checkouts for runner in runners]
                for runner in runners:
                    self._take_turn(runner)
                if [runner.checkouts for runner in runners] == before:
                    return sum(runner.succeeded for runner in runners)
        finally:
            self._ended.set()

    def _serve(self, runner: Runner) -> None:
        alarm = self._alarms[runner]
        while True:
            # Cleared before looking, so that what arrives after the look rings it again.
            alarm.clear()
            if self._stopping:
                break
            try:
                sleep = self._work(runner)
            except Exception as error:
                self._report(error)
                time.sleep(OUTAGE_PAUSE)
                continue
            if not alarm.wait(min(sleep, LONGEST_SLEEP)) and sleep >= LONGEST_SLEEP:
                db.connections.close_all()
        with suppress(*REDIS_ERRORS):
            runner.flush()
        db.connections.close_all()

    def _work(self, runner: Runner) -> float:
        """Run the job's due items for a turn. Return the seconds until there may be more."""
        job = runner.job
        if job.queue in self._paused:
            runner.flush()
            return math.inf
        next_period = _tick(job) + time.monotonic() if isinstance(job, PeriodicJob) else math.inf
        return min(self._take_turn(runner), next_period - time.monotonic())

    def _take_turn(self, runner: Runner) -> float:
        close_stale_connections()
        end = time.monotonic() + TURN
        while not self._stopping and runner.job.queue not in self._paused and time.monotonic() < end:
            if idle := runner.step():
                return idle.seconds
        runner.flush()
        return 0

    def _listen(self) -> None:
        alarms: dict[bytes, list[threading.Event]] = {control.PAUSES_CHANGED: [self._pauses_changed]}
        for runner, alarm in self._alarms.items():
            alarms.setdefault(runner.structure.wake_message, []).append(alarm)
        while not self._stopping:
            try:
                with get_client().pubsub() as subscription:
                    subscription.subscribe(WAKE_CHANNEL)
                    while not self._stopping:
                        message = subscription.get_message(timeout=HEARTBEAT)
                        if message and message["type"] == "subscribe":
                            self._wake_all()  # Anything may have been published while nobody listened.
                        elif message:
                            for alarm in alarms.get(message["data"], ()):
                                alarm.set()
            except REDIS_ERRORS as error:
                self._report(error)
                time.sleep(OUTAGE_PAUSE)

    def _watch_pauses(self) -> None:
        while True:
            self._pauses_changed.clear()
            if self._stopping:
                break
            try:
                close_stale_connections()
                before, self._paused = self._paused, control.paused_queues()
            except Exception as error:
                self._report(error)
                time.sleep(OUTAGE_PAUSE)
                continue
            for runner, alarm in self._alarms.items():
                if runner.job.queue in before - self._paused:
                    alarm.set()
            with suppress(*REDIS_ERRORS):
                vitals.note_alive(self._name, {runner.job.queue for runner in self._alarms})
            self._pauses_changed.wait(LONGEST_SLEEP)
        with suppress(*REDIS_ERRORS):
            vitals.sign_off(self._name)
        db.connections.close_all()

    def _renew_leases(self) -> None:
        """Renew what is held, four times within the shortest lease."""
        interval = min((runner.job.lease.total_seconds() for runner in self._alarms), default=LONGEST_SLEEP) / 4
        while not self._ended.wait(interval):
            for runner in self._alarms:
                if lease := runner.held:
                    try:
                        runner.structure.renew(lease, runner.job.lease)
                    except REDIS_ERRORS as error:
                        self._report(error)

    def _wake_all(self) -> None:
        for alarm in (self._pauses_changed, *self._alarms.values()):
            alarm.set()

    def _report(self, error: Exception) -> None:
        if not isinstance(error, OUTAGES):
            logger.error("The worker met an error outside a handler, and carries on.", exc_info=error)
        elif time.monotonic() - self._outage_logged_at > 10:
            self._outage_logged_at = time.monotonic()
            logger.warning("Waiting for Redis or the database: %s", error)


def _tick(job: PeriodicJob) -> float:
    try:
        return job.tick()
    except REDIS_ERRORS:
        if job.runs_without_queue and is_partly_down(get_client()):
            close_stale_connections()
            job()
        raise


def _start(name: str, target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(name=name, target=target, args=arguments, daemon=True)
    thread.start()
    return thread
