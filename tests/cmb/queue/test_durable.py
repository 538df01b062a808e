from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from cmb.durability import repair
from cmb.queue import control, durable
from cmb.queue.jobs import batch_job, job
from cmb.queue.models import DurableItem
from cmb.queue.structure import Counts, PriorityQueue
from cmb.queue.worker import run_until_empty

pytestmark = pytest.mark.django_db


@pytest.fixture
def ran():
    return []


@pytest.fixture
def note(ran):
    return job("note")(ran.append)


def check_later(minutes=1):
    with time_machine.travel(timezone.now() + timedelta(minutes=minutes)):
        durable.restore_overdue()


def test_the_item_follows_the_commit_and_its_row_goes_with_the_run(note, ran):
    with transaction.atomic():
        note.enqueue_durably("a")
        note.enqueue_durably("a")
        assert note.structure.counts().due == 0
    run_until_empty()
    assert (ran, DurableItem.objects.count()) == (["a"], 0)


def test_a_rollback_enqueues_nothing(note):
    with transaction.atomic():
        note.enqueue_durably("a")
        transaction.set_rollback(True)
    check_later()
    assert run_until_empty() == 0


def test_it_succeeds_with_redis_down_and_runs_afterwards(note, ran, redis_down):
    with redis_down():
        note.enqueue_many_durably({"a": 0, "b": 1})
    check_later()
    run_until_empty()
    assert ran == ["b", "a"]


@pytest.mark.thorough
def test_a_rebuild_brings_back_items_with_their_times(note, redis):
    note.enqueue_many_durably(map(str, range(1_100)))
    note.enqueue_durably("later", delay=timedelta(days=1))
    redis.flushall()
    repair.rebuild_indexes()
    counts = note.structure.counts()
    assert (counts.due, counts.scheduled) == (1_100, 1)


def test_items_come_back_to_an_older_redis_without_a_rebuild(note, ran, redis):
    note.enqueue_durably("old")
    snapshot = {key: redis.dump(key) for key in redis.scan_iter()}
    note.enqueue_durably("new")
    check_later()
    redis.flushall()
    for key, value in snapshot.items():
        redis.restore(key, 0, value)
    check_later(minutes=3)
    run_until_empty()
    assert ran == ["old", "new"]


def test_checking_does_not_repeat_an_item_that_is_running(ran):
    job("note")(lambda item: (ran.append(item), check_later(len(ran) * 60))).enqueue_durably("a")
    assert run_until_empty() == 1


def test_checking_does_not_repeat_an_item_that_finishes_meanwhile(note, ran, monkeypatch):
    look = PriorityQueue.under_way
    monkeypatch.setattr(PriorityQueue, "under_way", lambda *arguments: run_until_empty() and look(*arguments))
    note.enqueue_durably("a")
    check_later()
    run_until_empty()
    assert ran == ["a"]


def test_a_row_written_during_the_run_is_not_answered_by_it(ran, redis_down):
    @job("note")
    def note(item):
        ran.append(item)
        if len(ran) == 1:
            with redis_down():
                note.enqueue_durably(item)

    note.enqueue_durably("a")
    run_until_empty()
    check_later()
    run_until_empty()
    assert ran == ["a", "a"]


def test_an_early_run_does_not_cancel_the_one_asked_for_later(note, ran, clock):
    note.enqueue_durably("a", at=clock.now + timedelta(hours=1))
    note.enqueue("a")
    assert run_until_empty() == 1
    clock.advance(hours=1)
    assert (run_until_empty(), DurableItem.objects.count()) == (1, 0)


def test_only_the_failed_item_of_a_batch_keeps_its_row():
    batch_job("parse")(lambda items: [int(item) for item in items]).enqueue_many_durably(["1", "x", "2"])
    run_until_empty(strict=False)
    assert [row.item for row in DurableItem.objects.all()] == ["x"]


def test_a_dead_item_stays_dead_until_it_is_asked_for_again(redis_down):
    parse = job("parse", attempts=1)(int)
    parse.enqueue_durably("x")
    run_until_empty(strict=False)
    check_later()
    assert parse.structure.counts() == Counts(dead=1)
    with redis_down():
        parse.enqueue_durably("x")
    check_later()
    assert parse.structure.counts().due == 1


def test_a_discarded_item_does_not_come_back():
    parse = job("parse", attempts=1)(int)
    parse.enqueue_durably("x")
    run_until_empty(strict=False)
    assert control.discard_dead(parse) == 1
    durable.restore_all()
    assert parse.structure.counts() == Counts()


def test_with_nothing_overdue_the_check_is_one_read(note, django_assert_num_queries):
    note.enqueue_durably("a", delay=timedelta(days=1))
    with django_assert_num_queries(1):
        check_later()


@pytest.mark.parametrize("item", ["é" * 1_001, "a\0"])
def test_what_sql_cannot_index_is_refused(note, item):
    with pytest.raises(ValueError, match="durable item"):
        note.enqueue_durably(item)
