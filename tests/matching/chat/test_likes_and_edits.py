"""Likes, changed cards and messages that are taken back, as `changes/`, the inbox and the badges show them."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from matching.chat import changes, likes
from matching.chat.models import Change
from matching.decisions import services
from matching.decisions.models import Verdict
from matching.safety import sanctions
from matching.safety.models import Report
from tests.matching.chat.talking import App, say, send
from tests.people import crowd, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")


def caught_up(member):
    return App(member, member.get("changes/?cursor=now")["cursor"])


def inbox(member, kind):
    return [one for one in member.get("notifications/")["results"] if one["kind"] == kind]


def take_back(member, match, message):
    return member.request("delete", f"matches/{match}/messages/{message['id']}/").status_code


def test_a_like_is_a_change_a_notification_and_a_count():
    ann, bob, cat = crowd(3)
    for _ in range(2):
        bob.like(ann, note="Hello")
    ann.post("notifications/read/")
    cat.like(ann)
    listed = ann.get("likes/")["results"][::-1]
    assert App(ann).sync() == [{"type": "like", "match_id": None, "like": like} for like in listed]
    assert [(one["data"], one["read"]) for one in inbox(ann, "like")] == [({}, False)]
    assert ann.get("unread/") == {"messages": 0, "notifications": 1, "likes": 2}
    assert App(bob).sync() == []
    ann.like(bob)
    assert len(inbox(ann, "like")) == 1
    ann.like(cat)
    assert (inbox(ann, "like"), ann.get("unread/")["likes"]) == ([], 0)


def test_a_pass_and_a_like_of_someone_who_has_passed_tell_nobody():
    ann, bob = crowd(2)
    ann.decide(bob, "pass")
    bob.like(ann)
    assert not Change.objects.exists()
    assert inbox(ann, "like") == inbox(bob, "like") == []


@pytest.mark.parametrize(
    "hide",
    [
        lambda ann, bob: bob.block(ann),
        lambda ann, bob: ann.block(bob),
        lambda ann, bob: ann.decide(bob, "pass"),
        lambda ann, bob: sanctions.ban(bob.pk, by=None, reason="Spam"),
        lambda ann, bob: bob.request("delete", "account/"),
    ],
)
def test_a_hidden_liker_leaves_changes_and_the_count(hide):
    ann, bob = crowd(2)
    bob.like(ann)
    hide(ann, bob)
    assert (App(ann).sync(), ann.get("unread/")["likes"]) == ([], 0)


def test_a_like_takes_no_more_statements_than_a_pass():
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no round trips to save.")
    ann, bob, cat = crowd(3)
    with CaptureQueriesContext(connection) as passing:
        services.decide(ann.pk, bob.pk, Verdict.PASS)
    with CaptureQueriesContext(connection) as liking:
        services.decide(ann.pk, cat.pk, Verdict.LIKE)
    assert len(liking) == len(passing)


def test_old_likes_leave_the_log_but_not_the_list(monkeypatch):
    ann, _, _ = matched_pair()
    person().like(ann)
    likes.drop_old_changes()
    assert [change["type"] for change in App(ann).sync()] == ["match", "like"]
    later = changes.clock() + (likes.KEPT_FOR + timedelta(hours=1)) // timedelta(microseconds=1)
    monkeypatch.setattr(changes, "clock", lambda: later)
    likes.drop_old_changes()
    assert ([change["type"] for change in App(ann).sync()], ann.get("unread/")["likes"]) == (["match"], 1)


def test_a_match_hears_once_of_a_new_card_and_never_of_a_move_or_a_pause():
    ann, bob, match = matched_pair()
    anns, bobs = caught_up(ann), caught_up(bob)
    bob.change(latitude=10, longitude=10, max_distance_km=5, paused=True, name="Invented")
    assert anns.sync() == []
    ann.change(bio="Hers")
    bob.change(bio="First")
    bob.change(bio="Second")
    assert anns.sync() == [{"type": "profile", "match_id": match, "profile": ann.get(f"matches/{match}/")["profile"]}]
    assert [change["profile"]["bio"] for change in bobs.sync()] == ["Hers"]


def test_a_message_taken_back_is_shown_nowhere_but_in_a_report():
    ann, bob, match = matched_pair()
    said = send(bob, match, "Regrettable", "once").json()
    app = caught_up(ann)
    assert [take_back(bob, match, said) for _ in range(2)] == [204, 204]
    (change,) = app.sync()
    assert (change["type"], change["message"]["is_retracted"], change["read"]["unread"]) == ("retract", True, 0)
    for member in (ann, bob):
        for path in ("changes/", "matches/", "conversations/", f"matches/{match}/messages/", "notifications/"):
            assert "Regrettable" not in str(member.get(path))
    assert "Regrettable" not in str(ann.get("account/export/"))
    assert send(bob, match, "Regrettable", "once").json() == said | {"text": "", "is_retracted": True}
    assert ann.post("reports/", {"profile": bob.id, "reason": "spam", "message": said["id"]}).status_code == 201
    (line,) = Report.objects.get().evidence["messages"]
    assert (line["text"], "retracted_at" in line) == ("Regrettable", True)


def test_counts_and_the_preview_follow_what_is_left():
    ann, bob, match = matched_pair()
    read, first, second, third = (say(bob, match, text) for text in ("Read", "First", "Second", "Third"))
    assert take_back(bob, match, third) == 204
    assert [one["data"]["preview"] for one in inbox(ann, "message")] == ["Second"]
    assert ann.post(f"matches/{match}/read/", {"message": read["id"]}).json()["unread"] == 2
    for message, left in ((read, 2), (second, 1), (first, 0)):
        take_back(bob, match, message)
        assert ann.get("unread/")["messages"] == left
    assert inbox(ann, "message") == []


def test_only_its_sender_takes_a_message_back():
    ann, bob, match = matched_pair()
    said = say(bob, match)
    assert [take_back(member, match, said) for member in (ann, person())] == [404, 404]
    ann.block(bob)
    assert take_back(bob, match, said) == 404
