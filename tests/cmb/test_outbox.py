from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from cmb import mending, outbox
from cmb.models import OutboxRow
from cmb.redis import mark

pytestmark = pytest.mark.django_db


@pytest.fixture
def applied(monkeypatch, redis):
    found = []

    def remember(subjects):
        redis.ping()
        if "poison" in subjects:
            raise ValueError("cannot apply")
        found.extend(subjects)

    monkeypatch.setitem(outbox._effects, "test", [remember])
    mending.mend()
    return found


def later(seconds):
    return time_machine.travel(timezone.now() + timedelta(seconds=seconds))


def test_effect_follows_the_commit(applied):
    with transaction.atomic():
        outbox.publish("test", [7])
        assert applied == []
    assert applied == ["7"]
    assert not OutboxRow.objects.exists()


def test_rollback_has_no_effect(applied):
    with transaction.atomic():
        outbox.publish("test", [7])
        transaction.set_rollback(True)
    with later(5):
        assert outbox.sweep() == 0
    assert applied == []


def test_sweep_applies_what_an_outage_left(applied, redis_down):
    with redis_down():
        outbox.publish("test", [1, 2])
    assert applied == []
    with later(5):
        assert outbox.sweep() == 2
    assert sorted(applied) == ["1", "2"]


def test_bad_row_is_postponed_and_holds_up_no_other(applied):
    outbox.publish("test", ["poison", "fine"])
    assert applied == ["fine"]
    row = OutboxRow.objects.get()
    assert (row.subject, row.attempts) == ("poison", 1)
    assert "cannot apply" in row.last_error


def test_emptied_redis_is_noticed_and_mended(applied, redis):
    assert mending.is_whole()
    assert not mending.mend()
    redis.flushall()
    assert not mending.is_whole()
    assert mending.mend()
    assert mending.is_whole()


def test_later_writes_do_not_hide_an_older_redis(applied, redis):
    snapshot = redis.dump(mark.KEY)
    outbox.publish("test", [1])
    redis.restore(mark.KEY, 0, snapshot, replace=True)
    for subject in range(10):
        outbox.publish("test", [subject])
    assert not mending.is_whole()
