import threading
import time
from datetime import timedelta

import pytest
from django import db
from redis.exceptions import ClusterDownError, OutOfMemoryError

from benchmarks.servers import wait_until
from cmb.queue import control, worker
from cmb.queue.jobs import batch_job, job, periodic
from cmb.queue.models import DurableItem
from cmb.queue.runner import Runner
from cmb.queue.structure import WAKE_CHANNEL, Counts


@pytest.fixture
def no_polling(monkeypatch):
    """Only a wake-up or a known time can end a thread's sleep."""
    monkeypatch.setattr(worker, "LONGEST_SLEEP", 3_600)


@pytest.mark.usefixtures("no_polling")
def test_a_sleeping_worker_is_woken_by_items_their_times_and_a_resume(working, redis):
    ran = []
    note = job("note")(ran.append)
    control.set_paused("default", paused=True)
    note.enqueue("paused")
    with working():
        wait_until(lambda: redis.pubsub_numsub(WAKE_CHANNEL)[0][1], "the subscription")
        assert ran == []
        control.set_paused("default", paused=False)
        wait_until(lambda: ran == ["paused"], "the resume")
        note.enqueue("now")
        wait_until(lambda: "now" in ran, "the wake-up")
        note.enqueue("soon", delay=timedelta(milliseconds=100))
        wait_until(lambda: "soon" in ran, "the scheduled time")
        redis.client_kill_filter(_type="pubsub")
        note.enqueue("unheard")
        wait_until(lambda: "unheard" in ran, "the new subscription")


@pytest.mark.usefixtures("no_polling")
def test_an_idle_worker_does_not_spin(working, monkeypatch):
    steps, step = [], Runner.step
    monkeypatch.setattr(Runner, "step", lambda runner: steps.append(1) or step(runner))
    job("note")(print)
    with working():
        wait_until(lambda: steps, "the first look")
        time.sleep(0.5)
    assert len(steps) <= 3


def test_neither_a_long_job_nor_a_busy_one_holds_up_another(working):
    release, ran = threading.Event(), []
    job("long")(lambda _: release.wait(60)).enqueue("a")
    busy = job("busy", queue="busy")(lambda item: busy.enqueue(item, priority=100))
    busy.enqueue("again")
    note = job("note")(ran.append)
    with working():
        wait_until(lambda: control.statistics()[1].total.leased, "the long job")
        note.enqueue("a", priority=-100)
        wait_until(lambda: ran, "the other job", 30)
        release.set()


def test_a_job_with_threads_runs_items_side_by_side(working):
    meeting, met = threading.Barrier(3, timeout=30), []
    job("meet", threads=3)(lambda _: met.append(meeting.wait())).enqueue_many(["a", "b", "c"])
    with working():
        wait_until(lambda: len(met) == 3, "all three")
    assert sorted(met) == [0, 1, 2]


def test_a_long_job_renews_its_lease(working, clock, redis):
    release, ran = threading.Event(), []
    long = job("long", lease=timedelta(seconds=1), threads=2)(lambda item: (ran.append(item), release.wait(60)))
    long.enqueue("a")
    with working():
        wait_until(lambda: ran, "the start")
        for _ in range(3):
            clock.advance(milliseconds=900)
            end = pytest.approx(clock.now.timestamp() + 1, abs=0.01)
            wait_until(lambda end=end: redis.zscore("queue:{long}:retry", "a") / 1e6 == end, "the renewal")
        release.set()
    assert (ran, long.structure.counts()) == (["a"], Counts())


def test_two_workers_fire_a_periodic_job_once_a_period(working, clock):
    ran = []
    often = periodic("often", every=timedelta(milliseconds=20))(lambda: ran.append(clock.now))
    with working(), working():
        for _ in range(5):
            wait_until(lambda: clock.now in ran and often.structure.counts() == Counts(), "the run")
            time.sleep(0.05)
            clock.advance(milliseconds=20)
    assert len(ran) == len(set(ran))


def test_the_worker_outlives_a_redis_that_goes_away_and_comes_back_empty(working, redis, redis_down, caplog):
    ran = []
    periodic("often", every=timedelta(milliseconds=20))(lambda: ran.append(1))
    with working():
        wait_until(lambda: ran, "the first run")
        with redis_down():
            wait_until(lambda: "Waiting for Redis" in caplog.text, "the outage")
        redis.flushall()
        redis.script_flush()
        ran.clear()
        wait_until(lambda: len(ran) > 2, "more runs")


@pytest.mark.thorough
@pytest.mark.parametrize("outage", [OutOfMemoryError("full"), ClusterDownError("another node is down")])
def test_a_redis_outage_costs_no_attempt(working, outage):
    def fail_once(item):
        ran.append(item)
        if len(ran) == 1:
            raise outage

    ran = []
    job("once", attempts=1)(fail_once).enqueue("a")
    with working():
        wait_until(lambda: len(ran) == 2, "the item to run again", 10)


@pytest.mark.thorough
def test_a_database_outage_costs_no_attempt(working, monkeypatch, caplog):
    def refuse(*args):
        # Another thread's report of the outage would end it before the job has met it.
        if threading.current_thread().name == "count":
            raise db.OperationalError("the database system is starting up")
        return execute(*args)

    def count(items):
        if "starting up" not in caplog.text:
            monkeypatch.setattr(db.backends.utils.CursorWrapper, "execute", refuse)
        DurableItem.objects.count()
        ran.extend(items)

    ran, execute = [], db.backends.utils.CursorWrapper.execute
    counting = batch_job("count", attempts=2)(count)
    counting.enqueue_many(["a", "b"])
    with working():
        wait_until(lambda: "starting up" in caplog.text, "the outage")
        monkeypatch.undo()
        wait_until(lambda: sorted(ran) == ["a", "b"], "both items")
    assert "failed" not in caplog.text
    assert counting.structure.counts() == Counts()
