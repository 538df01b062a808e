from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from cmb import personal_data
from cmb.errors import NotFoundError
from cmb.queue.models import DurableItem
from matching.chat.importing import import_messages
from matching.chat.jobs import drop_messages
from matching.chat.messages import SENDING, send_message
from matching.chat.models import LONGEST_MESSAGE, Change, Message, Notification, Thread
from matching.decisions.models import Match
from matching.safety import sanctions
from tests.matching.chat.talking import App, everything, say, send, texts
from tests.people import crowd, ids, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")


def test_both_people_read_the_same_conversation():
    ann, bo, match = matched_pair()
    said = [f"<b>{number}</b> ☕ '; --" for number in range(20)]
    for number, text in enumerate(said):
        say((ann, bo)[number % 2], match, text)
    assert texts(ann, match) == texts(bo, match) == said


def test_only_the_sender_sees_the_client_id():
    ann, bo, match = matched_pair()
    sent = send(ann, match, "Hi", "mine").json()
    assert (sent["sender"], sent["client_id"], sent["is_note"]) == (ann.id, "mine", False)
    assert ann.get(f"matches/{match}/messages/")["results"] == [sent]
    assert bo.get(f"matches/{match}/messages/")["results"] == [sent | {"client_id": None}]


def test_a_retry_returns_the_first_message():
    ann, bo, match = matched_pair()
    first, again = send(ann, match, "Hi", "1"), send(ann, match, "Hi", "1")
    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json() == again.json()
    assert bo.get(f"matches/{match}/")["unread"] == 1
    assert [change["type"] for change in App(bo).sync()] == ["match", "message"]
    assert send(ann, match, "Other", "1").json()["error"]["code"] == "client_id_reused"
    assert send(bo, match, "Other", "1").status_code == 201


@pytest.mark.parametrize("text", ["", "  \n", "x" * (LONGEST_MESSAGE + 1), "a\0b", None, ["a"]], ids=range(6))
def test_a_bad_text_is_named(text):
    ann, _, match = matched_pair()
    assert list(send(ann, match, text).json()["error"]["fields"]) == ["text"]


def test_notes_open_the_conversation():
    ann, bo = crowd(2)
    ann.like(bo, note="Nice dog")
    match = bo.like(ann, note="He is")["id"]
    say(ann, match, "Name?")
    assert texts(bo, match) == ["Nice dog", "He is", "Name?"]
    assert [one["is_note"] for one in ann.get(f"matches/{match}/messages/")["results"]] == [False, True, True]
    assert bo.get(f"matches/{match}/")["unread"] == 2
    app = App(bo)
    app.sync()
    assert app.conversations() == {match: ["Nice dog", "He is", "Name?"]}


def test_a_read_mark_only_moves_forward():
    ann, bo, match = matched_pair()
    first, second, third = (say(ann, match) for _ in range(3))
    marks = bo.post(f"matches/{match}/read/", {"message": second["id"]}).json()
    assert marks == {"unread": 1, "my_read_until": second["created_at"], "their_read_until": None}
    assert bo.post(f"matches/{match}/read/", {"message": first["id"]}).json() == marks
    assert ann.get(f"matches/{match}/")["their_read_until"] == second["created_at"]
    assert bo.get("unread/")["messages"] == 1
    assert bo.post(f"matches/{match}/read/").json()["my_read_until"] == third["created_at"]
    assert bo.get("unread/") == {"messages": 0, "notifications": 0, "likes": 0}


def test_a_mark_needs_a_message_of_that_conversation():
    ann, _, match = matched_pair()
    cy, _, elsewhere = matched_pair()
    assert ann.post(f"matches/{match}/read/", {"message": say(cy, elsewhere)["id"]}).status_code == 404
    assert ann.post(f"matches/{match}/read/").json()["my_read_until"] is None


def test_a_slow_clock_cannot_put_a_message_behind_a_read_mark():
    ann, bo, match = matched_pair()
    say(ann, match, "first")
    bo.post(f"matches/{match}/read/")
    with time_machine.travel(timezone.now() - timedelta(minutes=1)):
        say(ann, match, "second")
    assert texts(bo, match) == ["first", "second"]
    assert bo.post(f"matches/{match}/read/").json()["unread"] == 0


def test_conversations_are_listed_by_their_last_message():
    ann, others = person(), crowd(4)
    for other in others:
        other.like(ann)
    matches = [ann.like(other)["id"] for other in others]
    for index in (1, 2, 0, 1):
        say(others[index], matches[index], f"from {index}")
    listed = everything(ann, "conversations/?limit=2")
    assert [(one["last_message"]["text"], one["unread"]) for one in listed] == [
        ("from 1", 2),
        ("from 0", 1),
        ("from 2", 1),
    ]
    assert ids(ann.get("matches/")) == matches[::-1]
    assert ann.get("matches/")["results"][0]["last_message"] is None


@pytest.mark.parametrize("ending", ["unmatch", "block"])
def test_an_ending_is_for_both_at_once(ending):
    ann, bo, match = matched_pair()
    say(ann, match)
    say(bo, match)
    ann.block(bo) if ending == "block" else ann.request("delete", f"matches/{match}/")
    for one in (ann, bo):
        assert send(one, match).status_code == 404
        assert one.request("get", f"matches/{match}/messages/").status_code == 404
        assert one.get("conversations/")["results"] == one.get("notifications/")["results"] == []
        assert one.get("unread/") == {"messages": 0, "notifications": 0, "likes": 0}
        assert one.get("changes/")["results"] == [{"type": "unmatch", "match_id": match}]


def test_a_message_that_a_ban_overtakes_is_not_delivered():
    ann, bo, match = matched_pair()
    sanctions.ban(ann.pk, by=None)
    with pytest.raises(NotFoundError):
        send_message(ann.pk, match, text="Already signed in", client_id="1")
    assert bo.get("notifications/")["results"] == []


def test_an_ended_conversation_is_dropped_after_its_time():
    ann, _, match = matched_pair()
    say(ann, match)
    ann.request("delete", f"matches/{match}/")
    owed = DurableItem.objects.get(job="chat.drop_ended")
    assert owed.due_at - owed.created_at == timedelta(days=90)
    assert Message.objects.count() == 1
    drop_messages(owed.item)
    assert Message.objects.count() == 0


def test_talking_works_with_redis_down(redis_down, settings):
    settings.PUSH_WEBHOOK_URL = "http://127.0.0.1/never-called"
    ann, bo, match = matched_pair()
    with redis_down():
        say(ann, match, "Still here")
        assert texts(bo, match) == ["Still here"]
        assert [change["type"] for change in App(bo).sync()] == ["match", "message"]
        assert bo.post(f"matches/{match}/read/").status_code == 200
        assert bo.post("reports/", {"profile": ann.id, "reason": "spam", "block": True}).status_code == 201
        assert send(ann, match).status_code == 404


def test_a_flood_is_throttled():
    ann, bo, match = matched_pair()
    for _ in range(SENDING.limit):
        SENDING.spend(ann.pk)
    refused = send(ann, match)
    assert refused.status_code == 429
    assert 0 < int(refused["Retry-After"]) <= 60
    assert send(bo, match).status_code == 201


def test_imported_history_goes_before_live_messages_and_notifies_nobody():
    ann, bo, match = matched_pair()
    say(bo, match, "live")
    app, told = App(ann), list(Notification.objects.values())
    app.sync()
    pk = Match.objects.get().pk
    rows = [
        (pk, bo.pk, "a", "read", "2020-01-01 10:00:00", True),
        (pk, ann.pk, "b", "answer", "2020-01-01 10:01:00", False),
        (pk, bo.pk, "c", "not read", "2020-01-01 10:02:00", False),
    ]
    with transaction.atomic():
        assert (import_messages(rows), import_messages(rows)) == (3, 0)
    assert [change["type"] for change in app.sync()] == ["history"]
    assert app.conversations() == {match: ["read", "answer", "not read", "live"]}
    listed = ann.get(f"matches/{match}/")
    assert (listed["unread"], listed["last_message"]["text"]) == (2, "live")
    assert bo.get(f"matches/{match}/")["unread"] == 1
    assert list(Notification.objects.values()) == told


def test_an_import_never_undoes_reading():
    ann, bo, match = matched_pair()
    live = say(bo, match)
    ann.post(f"matches/{match}/read/")
    with transaction.atomic():
        import_messages([(Match.objects.get().pk, bo.pk, "a", "old", "2020-01-01 10:00:00", True)])
    listed = ann.get(f"matches/{match}/")
    assert (listed["unread"], listed["my_read_until"]) == (0, live["created_at"])


def test_export_and_erasure():
    ann, bo, match = matched_pair()
    say(ann, match, "mine")
    say(bo, match, "theirs")
    assert [one["text"] for one in personal_data.EXPORTERS["messages"].run(ann.pk)] == ["mine"]
    personal_data.ERASERS["conversations"].run(ann.pk)
    assert [model.objects.count() for model in (Message, Thread, Notification)] == [0, 0, 0]
    assert list(Change.objects.values_list("owner", "kind")) == [(bo.pk, "unmatch")]
