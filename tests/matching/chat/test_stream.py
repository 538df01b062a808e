import random

import pytest
from django.db import OperationalError

from benchmarks.servers import wait_until
from matching.accounts.erasure import erase_account
from matching.chat import change_pages
from matching.chat.live import endpoint, hub, receipts, signals, stream
from matching.chat.models import Notification
from matching.people import tokens
from matching.safety import sanctions
from tests.matching.chat.streaming import PATIENCE, in_own_thread, running_machine
from tests.matching.chat.talking import App, say
from tests.people import matched_pair, person

SIGNED_OUT = ("authentication_failed", 4401)


@pytest.fixture
def machine(transactional_db, monkeypatch):
    monkeypatch.setattr(hub, "SWEEP_SECONDS", 600)  # So that only a signal can wake a stream.
    monkeypatch.setattr("cmb.redis.pubsub.SUSPECT_SECONDS", 600)
    for module in (hub, endpoint):
        monkeypatch.setattr(module, "in_thread", in_own_thread)
    with running_machine() as running:
        yield running


def listening(redis, member):
    wait_until(lambda: redis.pubsub_numsub(signals.channel_of(member.pk))[0][1], "the subscription", PATIENCE)


def test_it_carries_every_kind_of_change(machine):
    ann, bob = person(), person()
    socket = machine.open(ann)

    def arrives(kind):
        (change,) = socket.changes(1)
        assert change["type"] == kind
        return change

    bob.like(ann)
    assert arrives("like")["like"] == ann.get("likes/")["results"][0]
    match = ann.like(bob)["id"]
    assert arrives("match")["match_id"] == match
    said = say(bob, match)
    assert arrives("message")["message"] == said | {"client_id": None}
    ann.post(f"matches/{match}/read/")
    assert arrives("read")["read"]["unread"] == 0
    bob.request("delete", f"matches/{match}/messages/{said['id']}/")
    assert arrives("retract")["message"]["text"] == ""
    bob.change(bio="New")
    assert arrives("profile")["profile"]["bio"] == "New"
    bob.request("delete", f"matches/{match}/")
    arrives("unmatch")
    assert ann.get(f"changes/?cursor={socket.cursor}")["results"] == []


def test_reconnecting_anywhere_neither_loses_nor_repeats(machine, monkeypatch):
    monkeypatch.setattr(hub, "PAGE_SIZE", 2)
    ann, bob, match = matched_pair()
    chance, cursor, heard, sent = random.Random(0), ann.get("changes/")["cursor"], [], []
    with running_machine() as other:
        for _ in range(8):
            socket = chance.choice([machine, other]).open(ann, cursor)
            sent += [say(chance.choice([ann, bob]), match)["id"] for _ in range(chance.randrange(1, 6))]
            heard += socket.changes(chance.randrange(1, len(sent) - len(heard) + 1))
            cursor = socket.cursor
            socket.close()
        heard += other.open(ann, cursor).changes(len(sent) - len(heard))
    assert [change["message"]["id"] for change in heard] == sent


def test_no_cursor_gives_what_polling_gives(machine):
    ann, bob, match = matched_pair()
    say(bob, match)
    assert machine.open(ann, None).frame()["results"] == App(ann).sync()


def test_a_signal_that_was_never_sent_is_made_up_for(machine, monkeypatch, redis):
    ann, bob, match = matched_pair()
    socket = machine.open(ann)
    monkeypatch.setattr(signals, "send", lambda _: None)
    monkeypatch.setattr(hub, "SWEEP_SECONDS", 0.1)
    for text in ("One", "Two"):
        say(bob, match, text)
        assert socket.changes(1)[0]["message"]["text"] == text
    ann.post("auth/sign-out/")
    assert socket.ending() == SIGNED_OUT


def test_it_works_while_redis_is_down(machine, redis_down, monkeypatch, settings):
    ann, bob, match = matched_pair()
    monkeypatch.setattr("cmb.redis.pubsub.SUSPECT_SECONDS", 0)
    with redis_down():
        socket = machine.open(ann)
        say(bob, match)
        assert socket.changes(1)[0]["type"] == "message"
        ann.post("auth/sign-out/")
        assert socket.ending() == SIGNED_OUT


def test_a_lost_subscription_comes_back(machine, redis, monkeypatch):
    monkeypatch.setattr(hub, "SWEEP_WITHOUT_REDIS_SECONDS", 600)
    ann, bob, match = matched_pair()
    socket = machine.open(ann)
    listening(redis, ann)
    redis.client_kill_filter(_type="pubsub")
    for text in ("Meanwhile", "After"):
        say(bob, match, text)
        assert socket.changes(1)[0]["message"]["text"] == text


def test_it_waits_for_sql_to_come_back(machine, monkeypatch):
    ann, bob, match = matched_pair()
    socket, read, failures = machine.open(ann), change_pages.read_pages, [OperationalError()] * 2

    def fail_at_first(*arguments):
        if failures:
            raise failures.pop()
        return read(*arguments)

    monkeypatch.setattr(change_pages, "read_pages", fail_at_first)
    say(bob, match)
    assert (socket.changes(1)[0]["type"], failures) == ("message", [])


@pytest.mark.parametrize(
    "shut_out",
    [
        lambda ann: ann.post("auth/sign-out/"),
        lambda ann: sanctions.ban(ann.pk, by=None, reason="Spam"),
        lambda ann: erase_account(ann.pk),
    ],
)
def test_losing_the_token_closes_it(machine, redis, shut_out):
    ann, _, _ = matched_pair()
    socket = machine.open(ann)
    listening(redis, ann)
    shut_out(ann)
    assert socket.ending() == SIGNED_OUT
    assert machine.open(ann, None).ending() == SIGNED_OUT


def test_signing_other_devices_out_leaves_this_one(machine):
    ann, bob, match = matched_pair()
    here, there = machine.open(ann), machine.open(ann, token=tokens.issue(ann.pk))
    ann.request("delete", "account/devices/")
    assert there.ending() == SIGNED_OUT
    say(bob, match)
    assert here.changes(1)[0]["type"] == "message"


def test_typing_reaches_the_other_person_alone(machine, redis, monkeypatch):
    monkeypatch.setattr(endpoint, "TYPING_SECONDS", 0)
    ann, bob, match = matched_pair()
    eve = person()
    with running_machine() as other:
        anns, bobs, eves = machine.open(ann), other.open(bob), machine.open(eve)
        listening(redis, bob)
        anns.send({"type": "typing", "match_id": match})
        assert bobs.frame() == {"type": "typing", "match_id": match}
        eves.send({"type": "typing", "match_id": match})
        eves.close()
        ann.block(bob)
        anns.send({"type": "typing", "match_id": match})
        anns.close()
        eve.like(bob)
        assert [change["type"] for change in bobs.changes(2)] == ["unmatch", "like"]


@pytest.mark.parametrize(
    ("frame", "ending"),
    [
        ("{", ("parse_error", 4400)),
        ("[" * 1000, ("parse_error", 4400)),
        ({"type": "dance"}, ("parse_error", 4400)),
        ({"type": "typing", "match_id": "\0" * 24}, ("parse_error", 4400)),
        ({"type": "ack", "cursor": "1.forged"}, ("invalid", 4400)),
        ("x" * 1025, ("too_large", 4413)),
    ],
    ids=range(6),
)
def test_a_bad_frame_closes_it_with_the_cause(machine, frame, ending):
    socket = machine.open(person())
    socket.send(frame)
    assert socket.ending() == ending


def test_a_bad_greeting_is_refused(machine, monkeypatch):
    ann, bob = person(), person()
    assert machine.open(ann, None, token="wrong").ending() == SIGNED_OUT
    assert machine.open(ann, bob.get("changes/")["cursor"]).ending() == ("invalid", 4400)
    monkeypatch.setattr(endpoint, "HELLO_SECONDS", 0.01)
    assert machine.socket().ending() == ("request_timeout", 4408)


def test_a_flood_of_frames_closes_it(machine, monkeypatch):
    monkeypatch.setattr(endpoint, "monotonic", lambda: 100.0)
    socket = machine.open(person())
    for _ in range(endpoint.FRAMES_A_SECOND + 1):
        socket.send({"type": "typing", "match_id": "0" * 24})
    assert socket.ending() == ("throttled", 4429)


def test_a_reader_that_does_not_read_is_dropped_alone(machine, monkeypatch):
    ann, bob, match = matched_pair()
    stalled, reading = machine.open(ann), machine.open(ann)
    monkeypatch.setattr(stream, "LONGEST_SEND_SECONDS", 0.2)
    monkeypatch.setattr(endpoint, "FAREWELL_SECONDS", 0.01)
    stalled.reading.clear()
    say(bob, match)
    assert reading.changes(1)[0]["type"] == "message"
    assert stalled.served.result(PATIENCE) is None


def test_the_oldest_stream_gives_way_across_machines(machine, monkeypatch, redis):
    monkeypatch.setattr(hub, "MOST_STREAMS_A_MEMBER", 2)
    ann, bob, match = matched_pair()
    oldest = machine.open(ann)
    listening(redis, ann)
    with running_machine() as other:
        newer = [other.open(ann), other.open(ann)]
        assert oldest.ending() == ("too_many_streams", 4409)
        say(bob, match)
        assert [socket.changes(1)[0]["type"] for socket in newer] == ["message"] * 2


def test_only_what_the_app_acknowledges_counts_as_read(machine, redis_down):
    ann, bob, match = matched_pair()
    socket = machine.open(ann)
    say(bob, match)
    person().like(ann)
    socket.changes(2)
    inbox = dict(Notification.objects.filter(owner=ann.pk).values_list("kind", "pk"))
    assert receipts.already_read(inbox.values()) == set()
    socket.send({"type": "ack", "cursor": socket.cursor})
    wait_until(lambda: receipts.already_read(inbox.values()) == set(inbox.values()), "the receipt", PATIENCE)
    say(bob, match, "Not yet acknowledged")
    assert receipts.already_read(inbox.values()) == {inbox["match"], inbox["like"]}
    with redis_down():
        assert receipts.already_read(inbox.values()) == set()
