from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.utils import timezone
from redis import RedisError

from cmb import events
from cmb.durability import outbox, repair
from cmb.events import Delivery, Event, batch_subscriber, subscriber
from cmb.models import OutboxRow
from cmb.redis import watermark

pytestmark = pytest.mark.usefixtures("town", "own_hooks")


class Said(Event, frozen=True):
    word: str


class Sung(Event, frozen=True):
    word: str


@pytest.fixture
def indexed(redis, own_hooks):
    found = []

    @batch_subscriber("index", Said, writes_index=True)
    def remember(said):
        redis.ping()
        if Said("poison") in said:
            raise ValueError("cannot apply")
        found.extend(one.word for one in said)

    return found


def say(*words):
    events.publish_many(map(Said, words))


def listen(name, *types, **options):
    heard = []
    subscriber(name, *(types or [Said]), **options)(heard.append)
    return heard


def later(seconds):
    return time_machine.travel(timezone.now() + timedelta(seconds=seconds))


def test_each_delivery_comes_at_its_time():
    heard = {delivery: listen(delivery.name, delivery=delivery) for delivery in Delivery}
    with transaction.atomic():
        say("a")
        assert [delivery for delivery in Delivery if heard[delivery]] == [Delivery.IN_TRANSACTION]
    assert list(heard.values()) == [[Said("a")]] * 3
    assert not OutboxRow.objects.exists()


def test_nobody_hears_of_a_rollback():
    heard = listen("durable"), listen("best effort", delivery=Delivery.BEST_EFFORT)
    with transaction.atomic():
        say("a")
        transaction.set_rollback(True)
    with later(5):
        assert outbox.sweep() == 0
    assert heard == ([], [])


def test_a_subscriber_gets_each_of_its_types_and_no_other():
    both, one = listen("both", Said, Sung), listen("one", Sung)
    say("a")
    events.publish(Sung("b"))
    assert (both, one) == ([Said("a"), Sung("b")], [Sung("b")])


def test_one_that_raises_neither_skips_the_later_nor_repeats_the_earlier():
    earlier, tries = listen("earlier"), []

    @subscriber("flaky", Said)
    def flaky(said):
        tries.append(said.word)
        if tries.count("b") == 1 and said.word == "b":
            raise ValueError

    after = listen("later")
    say("a", "b")
    assert OutboxRow.objects.get().subscriber == "flaky"
    with later(5):
        assert outbox.sweep() == 1
    assert (len(earlier), tries, len(after)) == (2, ["a", "b", "b"], 2)


def test_a_best_effort_error_fails_nobody(caplog):
    subscriber("broken", Said, delivery=Delivery.BEST_EFFORT)(lambda _: 1 / 0)
    heard = listen("next", delivery=Delivery.BEST_EFFORT)
    say("a")
    assert (len(heard), "broken" in caplog.text) == (1, True)


def test_only_those_that_need_redis_wait_for_it(indexed, redis_down):
    heard = listen("files")
    with redis_down():
        say("a", "b")
        assert (indexed, len(heard)) == ([], 2)
        OutboxRow.objects.create(subscriber="files", payload='{"type": "Said", "word": "c"}')
        with later(5), pytest.raises(RedisError):
            outbox.sweep()
        assert len(heard) == 3
    with later(5):
        assert outbox.sweep() == 2
    assert indexed == ["a", "b"]


def test_bad_row_is_postponed_and_holds_up_no_other(indexed):
    say("poison", "fine")
    assert indexed == ["fine"]
    row = OutboxRow.objects.get()
    assert ("poison" in row.payload, row.attempts) == (True, 1)
    assert "cannot apply" in row.last_error


def test_a_row_outlives_its_subscribers_absence():
    OutboxRow.objects.create(subscriber="absent", payload='{"type": "Said", "word": "a"}')
    outbox.sweep()
    assert "No installed app" in OutboxRow.objects.get().last_error
    heard = listen("absent")
    with later(5):
        outbox.sweep()
    assert heard == [Said("a")]


def test_a_name_used_twice_raises():
    listen("twin")
    with pytest.raises(ImproperlyConfigured, match="Two subscribers are named 'twin'"):
        listen("twin", Sung, delivery=Delivery.BEST_EFFORT)


def test_later_writes_do_not_hide_an_older_redis(indexed, redis):
    snapshot = redis.dump(watermark.KEY)
    say("a")
    redis.restore(watermark.KEY, 0, snapshot, replace=True)
    for word in "bcdefghijk":
        say(word)
    assert not repair.is_consistent()
