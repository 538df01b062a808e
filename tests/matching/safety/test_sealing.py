"""He sends a threat and deletes his account."""

from datetime import timedelta

import pytest
import time_machine
from django.core.files.storage import FileSystemStorage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from cmb.queue.registry import JOBS
from cmb.queue.worker import run_until_empty
from matching.accounts import erasure
from matching.chat.messages import send_message
from matching.decisions.models import Match
from matching.safety.models import Report, SealedRecord
from tests.matching.chat.talking import say
from tests.matching.people.pictures import picture, upload
from tests.matching.safety.test_reports import report
from tests.people import crowd, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")

NOTHING = {
    "profile": {"name": "", "bio": "", "prompts": [], "attributes": {}, "photos": []},
    "note": "",
    "messages": [],
}


@pytest.fixture
def threat(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    ann, max_ = person(), person(name="Max", bio="Rude bio")
    upload(max_, picture())
    max_.like(ann, note="Rude note")
    match = ann.like(max_)["id"]
    say(ann, match, "Go away")
    return ann, max_, match, say(max_, match, "A threat")["id"]


def delete(member, passes=2):
    assert member.request("delete", "account/").status_code == 202
    for _ in range(passes):
        erasure.finish_erasure(str(member.pk))


def evidence(reporter, reported, **more):
    response = report(reporter, reported, **more)
    assert response.status_code == 201, response.content
    return Report.objects.filter(reporter=reporter.pk, reported=reported.pk).latest("pk").evidence


def days_later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


@pytest.mark.thorough
@pytest.mark.parametrize("passes", [0, 1, 2])
@pytest.mark.parametrize("first", ["nothing", "he blocks", "she blocks", "he unmatches", "she unmatches"])
def test_a_report_copies_the_same_after_the_deletion(threat, first, passes):
    ann, max_, match, message = threat
    actor, other = (max_, ann) if first.startswith("he") else (ann, max_)
    if first.endswith("blocks"):
        actor.block(other)
    elif first.endswith("unmatches"):
        assert actor.request("delete", f"matches/{match}/").status_code == 204
    before = evidence(ann, max_, message=message)
    assert (before["note"], before["messages"][-1]["text"]) == ("Rude note", "A threat")
    assert (before["profile"]["name"], len(before["profile"]["photos"])) == ("Max", 1)
    Report.objects.all().delete()
    delete(max_, passes)
    assert evidence(ann, max_, message=message, block=True) == before


def test_a_flood_does_not_bury_the_threat(threat):
    ann, max_, match, message = threat
    for number in range(150):
        send_message(max_.pk, match, text=str(number), client_id=f"flood{number}")
    before = evidence(ann, max_, message=message)
    delete(max_)
    assert evidence(ann, max_, message=message, details="Again") == before
    assert len(before["messages"]) == 3 + 20 + 100


def test_only_someone_he_dealt_with_opens_it_and_only_their_part(threat):
    _, max_, *_ = threat
    liked, saw, blocker, blocked, passed, stranger, late = crowd(7)
    max_.block(blocked)
    max_.like(liked, note="Another note")
    max_.decide(passed, "pass")
    saw.see([max_.id])
    blocker.block(max_)
    delete(max_, passes=0)
    late.see([max_.id])
    erasure.finish_erasure(str(max_.pk))
    for member, note in ((liked, "Another note"), (saw, ""), (blocker, ""), (blocked, "")):
        copied = evidence(member, max_)
        assert (copied["profile"]["name"], copied["note"], copied["messages"]) == ("Max", note, [])
    assert [evidence(member, max_) for member in (passed, stranger, late)] == [NOTHING] * 3


def test_it_shuts_after_30_days_and_is_then_erased_but_a_report_keeps_its_copy(threat):
    ann, max_, _, message = threat
    delete(max_)
    with days_later(29.9):
        JOBS["sealed_records.drop_expired"]()
        in_time = evidence(ann, max_)
    with days_later(30.1):
        assert evidence(ann, max_, message=message) == NOTHING
        JOBS["sealed_records.drop_expired"]()
        erasure.finish_erasure(str(max_.pk))
    assert not SealedRecord.objects.exists()
    assert in_time["messages"][-1]["text"] == "A threat"
    assert Report.objects.earliest("pk").evidence == in_time


@pytest.mark.parametrize("order", [1, -1])
def test_a_conversation_goes_when_both_have_left(threat, order):
    for member in threat[:2][::order]:
        delete(member)
    assert set(SealedRecord.objects.values_list("section", "reporter")) == {("profile", None), ("photos", None)}


def test_photos_are_not_deleted_while_they_cannot_be_copied(threat, monkeypatch):
    ann, max_, *_ = threat
    delete(max_, passes=0)
    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "open", lambda *_: 1 / 0)
        run_until_empty(["erasure"], strict=False)
        assert evidence(ann, max_)["messages"]
    erasure.finish_erasure(str(max_.pk))
    assert len(evidence(ann, max_)["profile"]["photos"]) == 1


@pytest.mark.parametrize("passes", [0, 1])
def test_staff_and_exports_see_nothing_until_a_report(threat, admin_client, passes):
    ann, max_, *_ = threat
    key = max_.get("me/")["photos"][0]["key"]
    delete(max_, passes)
    pages = [
        admin_client.get(reverse("admin:member", args=[max_.pk])),
        admin_client.get(reverse("admin:conversation", args=[Match.objects.get().pk])),
    ]
    assert not any(b"A threat" in page.content or b"Rude" in page.content for page in pages)
    assert admin_client.get(reverse("admin:photo", args=[key, "small"])).status_code == 404
    evidence(ann, max_)
    erasure.finish_erasure(str(max_.pk))  # Until then her own inbox has its preview of the message.
    export = ann.request("get", "account/export/")
    assert b"A threat" not in export.content
    assert [one["profile"] for one in export.json()["safety"]["reports"]] == [max_.id]
    page = admin_client.get(reverse("admin:safety_report_change", args=[Report.objects.get().pk]) + "?messages")
    assert all(text in page.content for text in (b"A threat", b"Rude bio", b"Rude note", b"data:image/jpeg"))


def test_the_request_does_not_grow_with_his_history(threat):
    counts = []
    for member in (person(), threat[1]):
        with CaptureQueriesContext(connection) as queries:
            erasure.erase_account(member.pk)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_reply_tells_nothing_of_what_became_of_a_hidden_person():
    ann, bo, _ = matched_pair()
    bo.block(ann)
    unknown = "0" * 24
    first = report(ann, bo, message=unknown)
    assert first.status_code == 201
    for change in (lambda: bo.change(name="Renamed", paused=True, latitude=0, longitude=0), lambda: delete(bo)):
        change()
        assert report(ann, bo, message=unknown).json() == first.json()
