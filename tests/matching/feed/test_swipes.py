import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from redis.connection import AbstractConnection

from cmb.events import Delivery, subscriber
from matching.chat.models import Change, Message
from matching.decisions.events import Liked
from matching.decisions.models import Decision, Match, Source, Verdict
from matching.feed import shown
from matching.feed.models import FeedSettings
from matching.people.models import Token
from matching.screening.models import Hold
from tests.people import crowd, ids, matched_pair, person


def send(member, *swipes, **more):
    items = [{"profile": other.id, "decision": decision} for other, decision in swipes]
    response = member.post("swipes/", {"swipes": items, **more})
    assert response.status_code == 200, response.content
    return response.json()


def codes(reply):
    return [one["error"] and one["error"]["code"] for one in reply["outcomes"]]


def ration(likes):
    FeedSettings.objects.update_or_create(pk=1, defaults={"daily_likes": likes})


def at_once(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait(30)
        try:
            return send(call[0], *call[1])
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_a_batch_is_recorded_returns_the_next_page_and_can_be_repeated(town):
    viewer, liked, passed, seen, admirer, blocker, left = crowd(7)
    admirer.like(viewer)
    viewer.feed()
    blocker.block(viewer)
    swipes = (liked, "like"), (blocker, "like"), (passed, "pass"), (seen, "seen"), (admirer, "like"), (liked, "pass")
    reply = send(viewer, *swipes, limit=5)
    assert codes(reply) == [None, "not_found", None, None, None, "already_decided"]
    assert [one["match"] and one["match"]["profile"]["id"] for one in reply["outcomes"]][3:5] == [None, admirer.id]
    assert ids(reply["page"]) == [left.id]
    assert ids(liked.get("likes/")) == [viewer.id]
    assert Decision.objects.get(viewer=viewer.pk, candidate=passed.pk).source == Source.NEARBY
    logged = Change.objects.count()
    assert send(viewer, *swipes, limit=5) == reply
    assert Change.objects.count() == logged


def test_the_cursor_goes_on_and_a_failed_page_loses_no_swipe(town, redis):
    viewer, *others = crowd(6)
    first = send(viewer, limit=2)["page"]
    second = send(viewer, limit=2, cursor=first["cursor"])["page"]
    assert ids(second) == ids(viewer.get(first["next"])) != ids(first)
    redis.delete(*redis.keys("deck:*"))
    reply = send(viewer, (others[0], "like"), limit=2, cursor=second["cursor"])
    assert (codes(reply), reply["page"], reply["page_error"]["code"]) == ([None], None, "cursor_expired")
    assert ids(others[0].get("likes/")) == [viewer.id]


def test_swipes_stand_while_redis_is_down(town, redis_down):
    viewer, other = crowd(2)
    with redis_down():
        reply = send(viewer, (other, "like"), limit=2)
    assert (codes(reply), reply["page_error"]["code"]) == ([None], "unavailable")


def test_an_item_with_a_bad_value_fails_alone(town):
    viewer, other = crowd(2)
    like = {"profile": other.id, "decision": "like"}
    items = [like | {"note": "a" * 301}, None, like | {"decision": "love"}, like | {"profile": "é"}, like]
    reply = viewer.post("swipes/", {"swipes": items}).json()
    assert codes(reply) == ["invalid", "invalid", "invalid", "not_found", None]
    assert list(reply["outcomes"][0]["error"]["fields"]) == ["note"]
    assert viewer.post("swipes/", {"swipes": [like] * 101}).status_code == 400


@pytest.mark.parametrize("field", ["profile", "decision", "note", "photo", "prompt"])
def test_an_item_with_a_null_character_fails_alone(town, field):
    viewer, other = crowd(2)
    like = {"profile": other.id, "decision": "like"}
    reply = viewer.post("swipes/", {"swipes": [like | {field: "a\0b"}, like]}).json()
    assert codes(reply) == ["invalid", None]
    assert list(reply["outcomes"][0]["error"]["fields"]) == [field]


def test_a_messy_queue_sent_twice_at_once_and_again_is_stored_once(transactional_db, town):
    viewer, admirer, liked, passed, flagged = crowd(5)
    admirer.like(viewer)
    cursor = send(viewer, limit=2)["page"]["cursor"]
    items = [
        {"profile": admirer.id, "decision": "seen"},
        *[{"profile": admirer.id, "decision": "like", "note": "Hello"}] * 2,
        {"profile": f" {liked.id} ", "decision": "like"},
        {"profile": liked.id, "decision": "seen"},
        *[{"profile": passed.id, "decision": "pass"}] * 2,
        *[{"profile": flagged.id, "decision": "like", "note": "Pay me at https://example.com/pay"}] * 2,
        {"profile": viewer.id, "decision": "like"},
        {"profile": "0" * 24, "decision": "pass"},
        *({"profile": passed.id, "decision": ["like"]}, {"profile": [passed.id], "decision": "like"}, {}, 7, []),
    ]

    def post(_):
        try:
            return viewer.post("swipes/", {"swipes": items, "limit": 2, "cursor": cursor}).json()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        one, other, late = *pool.map(post, range(2)), pool.submit(post, 2).result()
    assert one["outcomes"] == other["outcomes"] == late["outcomes"]
    assert codes(late) == [None] * 9 + ["not_found"] * 2 + ["invalid"] * 5
    assert (late["page"]["results"], late["page_error"]) == ([], None)
    assert (Match.objects.count(), Message.objects.count(), Hold.objects.count()) == (1, 1, 1)
    assert Decision.objects.filter(viewer=viewer.pk).count() == 4


@pytest.mark.parametrize("cursor", ["1_1", "null", "a" * 65, "https://example.com/api/v1/feed/?limit=20&cursor=" * 2])
def test_a_wrong_cursor_loses_no_swipe(town, cursor):
    viewer, other = crowd(2)
    reply = send(viewer, (other, "like"), limit=2, cursor=cursor)
    assert (codes(reply), reply["page"]) == ([None], None)
    assert reply["page_error"]["code"] == ("cursor_expired" if cursor == "1_1" else "invalid")


def test_a_revoked_token_writes_nothing_and_learns_nothing(town):
    viewer, other = crowd(2)
    Token.objects.filter(profile=viewer.pk).delete()
    for body in ({"swipes": [{"profile": other.id, "decision": "like"}]}, {"swipes": []}, {"swipes": 1}):
        assert viewer.post("swipes/", body).status_code == 401
    assert not Decision.objects.exists()


def test_undo_takes_back_the_batchs_last_pass(town):
    viewer, first, second = crowd(3)
    send(viewer, (second, "pass"), (first, "pass"))
    assert viewer.post("decisions/undo/").json()["profile"]["id"] == first.id


def test_a_batch_is_one_commit(town, own_hooks):
    viewer, passed, liked = crowd(3)
    subscriber("fail", Liked, delivery=Delivery.IN_TRANSACTION)(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        send(viewer, (passed, "pass"), (liked, "like"))
    assert not Decision.objects.exists()


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(4))
def test_a_batch_ends_as_its_swipes_would_one_by_one(town, seed):
    random, (viewer, *others) = Random(seed), [*crowd(9), person(km_north=900)]
    for admirer in others[:3]:
        admirer.like(viewer)
    others[0].block(viewer)
    ration(2)
    swipes = [(random.choice([viewer, *others]), random.choice(["like", "like", "pass", "seen"])) for _ in range(20)]
    endings = []
    for batches in ([swipes], [[one] for one in swipes]):
        with transaction.atomic():
            outcomes = [one for batch in batches for one in send(viewer, *batch)["outcomes"]]
            rows = set(Decision.objects.values_list("viewer", "candidate", "verdict", "awaiting", "gap"))
            endings.append(([(bool(one["error"]), bool(one["match"])) for one in outcomes], rows))
            transaction.set_rollback(True)
    assert endings[0] == endings[1]


def test_batches_at_once_spend_exactly_the_allowance(transactional_db):
    viewer, *others = crowd(13)
    ration(5)
    replies = at_once(*((viewer, [(other, "like") for other in others[start::4]]) for start in range(4)))
    assert sorted(code or "" for reply in replies for code in codes(reply)) == [""] * 5 + ["likes_spent"] * 7
    assert Decision.objects.filter(verdict=Verdict.LIKE).count() == 5


@pytest.mark.thorough
def test_crossing_batches_make_each_match_once_and_never_deadlock(transactional_db):
    """Each also answers an admirer of their own and likes the same strangers, so that they share more than pairs."""
    random = Random(0)
    for _ in range(4):
        members, admirers, strangers = crowd(4), crowd(4), crowd(3)
        calls = []
        for at, (member, admirer) in enumerate(zip(members, admirers, strict=True)):
            admirer.like(member)
            liked = [members[at - 2], admirer, admirers[at - 1], *strangers]
            calls.append((member, [(other, "like") for other in random.sample(liked, len(liked))]))
        before = Match.objects.count()
        replies = at_once(*calls)
        assert {code for reply in replies for code in codes(reply)} == {None}
        made = [one["match"]["id"] for reply in replies for one in reply["outcomes"] if one["match"]]
        assert len(made) == len(set(made)) == Match.objects.count() - before == 6


@pytest.mark.parametrize("decision", ["like", "pass", "seen"])
@pytest.mark.parametrize("likes", [None, 50])
@pytest.mark.parametrize("served_here", [True, False])
def test_trips_of_one_swipe(town, monkeypatch, settings, decision, likes, served_here):
    """Redis is told everything at once. If another process served the card, it is first asked for its source."""
    if connection.vendor != "postgresql" or settings.CLUSTER_PORT:
        pytest.skip("SQLite has no round trips, and a Cluster has some for each node.")
    viewer, *others = crowd(8)
    ration(likes)
    viewer.feed()
    if not served_here:
        shown._pages_of.cache_clear()
    send(viewer, *((other, "like") for other in others[1:]))  # The day has begun, and first likes have had refills.
    sent, plain = [], AbstractConnection.send_packed_command
    monkeypatch.setattr(AbstractConnection, "send_packed_command", lambda *a, **k: sent.append(plain(*a, **k)))
    with CaptureQueriesContext(connection) as queries:
        viewer.see([others[0].id]) if decision == "seen" else viewer.decide(others[0], decision)
    assert Decision.objects.filter(viewer=viewer.pk).count() == 7
    # A lock shares the round trip of the statement behind it.
    assert len([one for one in queries if not one["sql"].startswith("SELECT count(pg_advisory")]) == 1
    assert len(sent) == (1 if served_here else 2)
    assert set(Decision.objects.values_list("source", flat=True)) == {Source.NEARBY}


def test_trips_of_a_message(town, monkeypatch):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no round trips.")
    ann, bo, match = matched_pair()
    bo.post(f"matches/{match}/messages/", {"text": "Hello", "client_id": "1"})
    sent, plain = [], AbstractConnection.send_packed_command
    monkeypatch.setattr(AbstractConnection, "send_packed_command", lambda *a, **k: sent.append(plain(*a, **k)))
    with CaptureQueriesContext(connection) as queries:
        assert ann.post(f"matches/{match}/messages/", {"text": "Hi", "client_id": "1"}).status_code == 201
    assert len([one for one in queries if not one["sql"].startswith("SELECT count(pg_advisory")]) == 1
    assert len(sent) == 1
