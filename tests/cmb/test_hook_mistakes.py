import pytest
from django.db import connection, transaction

from cmb import events, indexes
from cmb.events import Delivery, Event, subscriber
from cmb.models import OutboxRow
from matching.people.events import Changed, Joined, MemberEvent

pytestmark = pytest.mark.usefixtures("town", "own_hooks")


class Gave(Event, frozen=True):
    what: object


class Took(Event, frozen=True):
    what: str


async def awaited(event): ...


@pytest.mark.parametrize(
    ("arguments", "options", "function", "message"),
    [
        ((Joined, Changed), {}, print, "needs a name"),
        (("a", "member.joined"), {"delivery": Delivery.BEST_EFFORT}, print, "not a subclass"),
        (("a", MemberEvent), {}, print, "only a base"),
        (("a", Event), {}, print, "only a base"),
        (("a", Joined), {"delivery": "durable"}, print, "needs a delivery"),
        (("a", Joined), {}, awaited, "is async"),
    ],
)
def test_a_subscriber_that_would_never_run_is_refused(arguments, options, function, message):
    with pytest.raises(TypeError, match=message):
        subscriber(*arguments, **options)(function)


def test_an_event_class_cannot_be_published():
    with pytest.raises(TypeError, match="Only an instance"):
        events.publish(Gave)


def test_mixed_events_each_reach_their_own_subscribers():
    gave, took = [], []
    subscriber("gave", Gave)(gave.append)
    subscriber("took", Took)(took.append)
    events.publish_many([Gave("a"), Took("b"), Gave("c")])
    assert (gave, took) == ([Gave("a"), Gave("c")], [Took("b")])


@pytest.mark.parametrize("delivery", [Delivery.DURABLE, Delivery.BEST_EFFORT])
@pytest.mark.parametrize("bad", [None, "text", "table"])
def test_a_bad_command_is_logged_and_holds_up_no_other_event(redis, caplog, delivery, bad):
    redis.set("text", "a")

    @subscriber("count", Gave, delivery=delivery)
    def count(gave):
        if gave.what == "table":
            with transaction.atomic():  # On PostgreSQL the error would spoil the test's own transaction.
                connection.cursor().execute("SELECT 1 FROM never_migrated")
        redis.sadd(gave.what, 1)

    events.publish(Gave(bad))
    events.publish(Gave("good"))
    assert "The subscriber count failed" in caplog.text
    assert redis.exists("good")
    assert [row.attempts for row in OutboxRow.objects.all()] == [1] * (delivery is Delivery.DURABLE)


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"version": "2"}, "an integer"), ({"keys": ["*"]}, "a prefix"), ({"backed_up_as": "set"}, "backed up as")],
)
def test_an_index_that_would_do_harm_is_refused(fields, message):
    with pytest.raises((TypeError, ValueError), match=message):
        indexes.register(indexes.Index(**{"name": "scores", "version": 1, "keys": ["scores:*"]} | fields))
