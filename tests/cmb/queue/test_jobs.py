from datetime import UTC, datetime, time, timedelta, timezone

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from cmb.queue import control
from cmb.queue.jobs import batch_job, job, periodic
from cmb.queue.structure import Counts
from cmb.queue.worker import run_until_empty

pytestmark = pytest.mark.django_db


def test_items_run_once_each_by_priority():
    ran = []
    note = job("note")(ran.append)
    note.enqueue_many(["a", "b", "a"])
    note.enqueue_many({"c": 2, "d": -1})
    note.enqueue("b", priority=1)
    note.enqueue("later", delay=timedelta(hours=1))
    assert run_until_empty() == 4
    assert ran == ["c", "b", "a", "d"]


def test_a_batch_has_at_most_its_size():
    ran = []
    batch_job("note", size=2)(ran.append).enqueue_many(iter("abcde"))
    run_until_empty()
    assert ran == [["a", "b"], ["c", "d"], ["e"]]


def test_one_text_is_not_taken_for_many_items():
    with pytest.raises(TypeError, match="several"):
        job("note")(print).enqueue_many("123")


def test_run_until_empty_follows_jobs_that_enqueue_jobs():
    ran = []
    first = job("a")(ran.append)
    job("b", queue="other")(first.enqueue).enqueue("x")
    assert run_until_empty(["default"]) == 0
    assert (run_until_empty(), ran) == (2, ["x"])


def test_run_until_empty_raises_what_a_handler_raises():
    job("parse")(int).enqueue("x")
    with pytest.raises(ValueError, match="invalid literal"):
        run_until_empty()


@pytest.mark.parametrize("error", [ValueError, SystemExit])
def test_a_failing_item_backs_off_and_dies_with_its_traceback(clock, error):
    @job("fail", attempts=3, backoff=timedelta(seconds=10))
    def fail(item):
        tried.append(round((clock.now - start).total_seconds()))
        raise error("no luck")

    tried, start = [], clock.now
    fail.enqueue("a")
    for _ in range(20):
        run_until_empty(strict=False)
        clock.advance(seconds=5)
    [letter] = fail.structure.dead_letters()
    assert tried == [0, 10, 30]
    assert 'raise error("no luck")' in letter.traceback


def test_one_bad_item_does_not_fail_its_batch():
    @batch_job("parse")
    def parse(items):
        ran.extend([int(items.pop()) for _ in range(len(items))])

    ran = []
    parse.enqueue_many(["1", "x", "3"])
    assert (run_until_empty(strict=False), ran) == (2, [1, 3])
    assert parse.structure.counts() == Counts(retrying=1)


def test_a_periodic_job_fires_once_a_period_and_catches_up_once(clock):
    ran = []
    periodic("hourly", every=timedelta(hours=1))(lambda: ran.append(f"{clock.now:%H:%M}"))
    for hour, minute in [(9, 10), (9, 10), (9, 59), (10, 0), (15, 30), (15, 31)]:
        clock.set(datetime(2030, 1, 1, hour, minute, tzinfo=UTC))
        run_until_empty(periodic=True)
    assert ran == ["09:10", "10:00", "15:30"]


@pytest.mark.parametrize("redis_is_lost", [False, True])
def test_a_daily_job_waits_for_its_time_and_is_neither_lost_nor_repeated(clock, redis, redis_is_lost):
    ran = []
    periodic("nightly", daily_at=time(3, 30))(lambda: ran.append(f"{clock.now:%d %H:%M}"))
    for day, hour, minute in [(1, 15, 0), (2, 3, 29), (2, 3, 30), (2, 23, 0), (5, 1, 0), (5, 2, 0), (5, 4, 0)]:
        if redis_is_lost:
            redis.flushdb()
        clock.set(datetime(2030, 1, day, hour, minute, tzinfo=UTC))
        run_until_empty(periodic=True)
    assert ran == ["02 03:30", "05 01:00", "05 04:00"]


def test_an_offset_moves_a_job_off_the_round_time(clock):
    ran = []
    periodic("late", every=timedelta(hours=1), offset=timedelta(minutes=45))(lambda: ran.append(f"{clock.now:%H:%M}"))
    for hour, minute in [(10, 50), (11, 0), (11, 44), (11, 45), (12, 0)]:
        clock.set(datetime(2030, 1, 1, hour, minute, tzinfo=UTC))
        run_until_empty(periodic=True)
    assert ran == ["10:50", "11:45"]


def test_a_frequent_job_never_touches_sql_and_does_not_back_off_past_its_period(clock, django_assert_num_queries):
    @periodic("sweep", every=timedelta(seconds=1))
    def sweep():
        ran.append(clock.now)
        raise OSError

    ran = []
    for _ in range(20):
        clock.advance(seconds=1)
        with django_assert_num_queries(1):  # Which queues are paused.
            run_until_empty(periodic=True, strict=False)
    assert len(set(ran)) == 20


def test_statistics_add_up_per_queue_and_a_pause_outlives_redis(clock, redis):
    first, second = job("a", queue="mail")(print), job("b", queue="mail")(print)
    control.set_paused("mail", paused=True)
    redis.flushdb()
    first.enqueue("x")
    clock.advance(seconds=7)
    second.enqueue("x")
    second.enqueue("y", delay=timedelta(days=1))
    assert run_until_empty() == 0
    [mail] = control.statistics()
    assert (mail.name, mail.paused, list(mail.jobs)) == ("mail", True, ["a", "b"])
    assert mail.total == Counts(due=2, scheduled=1, oldest_wait=timedelta(seconds=7))


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: job("taken"), "Two jobs"),
        (lambda: job("a{b}"), "1 to 100"),
        (lambda: batch_job("a", size=0), "size"),
        (lambda: batch_job("a", attempts=1), "2 attempts"),
        (lambda: periodic("a"), "either"),
        (lambda: periodic("a", every=timedelta(0)), "at least"),
        (lambda: periodic("a", daily_at=time(3, tzinfo=timezone(timedelta(hours=2)))), "UTC"),
    ],
)
def test_bad_declarations_are_refused(declare, message):
    job("taken")(print)
    with pytest.raises(ImproperlyConfigured, match=message):
        declare()(print)


def test_the_command_runs_until_empty_past_failures(capsys):
    job("parse")(int).enqueue_many(["1", "x", "2"])
    periodic("tick", every=timedelta(milliseconds=10))(list)
    call_command("worker", "--until-empty")
    assert capsys.readouterr().out == "Items done: 3\n"


def test_the_command_names_the_queues_when_given_an_unknown_one():
    job("a", queue="mail")(print)
    with pytest.raises(CommandError, match=r"No queue is named male\. The queues are: mail"):
        call_command("worker", "--queue", "male")
