from base64 import b64encode
from datetime import timedelta

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from cmb import personal_data
from matching.chat.messages import send_message
from matching.people import photos
from matching.safety import reports
from matching.safety.api.reports import REPORTING
from matching.safety.models import Report
from tests.matching.chat.talking import say
from tests.matching.people.pictures import picture, upload
from tests.people import crowd, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")


def report(reporter, reported, **more):
    return reporter.post("reports/", {"profile": reported.id, "reason": "harassment", **more})


def test_evidence_survives_whatever_the_reported_person_does():
    ann, bo, match = matched_pair()
    bo.change(bio="Rude bio")
    say(ann, match, "Hi")
    rude = say(bo, match, "Rude text")
    bo.block(ann)
    assert report(ann, bo, message=rude["id"], details="See this").status_code == 201
    bo.change(bio="Nice bio")
    for erase in ("conversations", "blocks"):
        personal_data.ERASERS[erase].run(bo.pk)
    kept = Report.objects.get()
    assert (kept.message, kept.details, kept.evidence["profile"]["bio"]) == (rude["id"], "See this", "Rude bio")
    said = [(one["from"], one["text"]) for one in kept.evidence["messages"]]
    assert said == [("reporter", "Hi"), ("reported", "Rude text")]


def test_moderators_see_removed_photos_and_prompts_even_if_a_file_is_missing(settings, tmp_path, admin_client):
    settings.MEDIA_ROOT = tmp_path
    ann, bo = crowd(2)
    shown, lost = (upload(bo, picture(number)).json() for number in range(2))
    bo.change(prompts=[{"question": "Why?", "answer": "A rude answer"}])
    thumbnail = admin_client.get(shown["url"] + "&size=small").content
    photos.delete_files(lost["key"])
    assert report(ann, bo).status_code == 201
    assert bo.request("delete", f"me/photos/{shown['key']}/").status_code == 204
    bo.change(prompts=[])
    page = admin_client.get(reverse("admin:safety_report_change", args=[Report.objects.get().pk])).content
    assert page.count(b"data:image/jpeg") == page.count(b64encode(thumbnail)) == page.count(b"A rude answer") == 1


def test_an_old_message_is_kept_with_its_surroundings():
    ann, bo, match = matched_pair()
    sent = [send_message(bo.pk, match, text=str(n), client_id=str(n))[0] for n in range(160)]
    report(ann, bo, message=sent[25]["id"])
    kept = [int(one["text"]) for one in Report.objects.get().evidence["messages"]]
    assert kept == [*range(5, 46), *range(60, 160)]


def test_a_likes_note_is_evidence():
    ann, bo = crowd(2)
    bo.like(ann, note="Rude note")
    report(ann, bo)
    evidence = Report.objects.get().evidence
    assert (evidence["note"], evidence["messages"]) == ("Rude note", [])


def test_only_their_message_to_me_can_be_reported():
    ann, bo, match = matched_pair()
    cy = person()
    for reporter, message in ((ann, say(ann, match)), (cy, say(bo, match))):
        assert report(reporter, bo, message=message["id"], block=True).status_code == 404
    assert not Report.objects.exists()
    assert ann.get("blocks/")["results"] == []


def test_whoever_holds_an_id_may_report_it_unless_it_is_their_own():
    ann, far = person(), person(km_north=3000)
    assert [report(ann, other).status_code for other in (ann, far)] == [404, 201]


def test_a_retry_makes_no_second_report_but_news_does():
    ann, bo, match = matched_pair()
    assert report(ann, bo).json() == report(ann, bo).json()
    say(bo, match, "More")
    report(ann, bo)
    assert Report.objects.count() == 2


def test_reports_are_throttled_and_blocks_are_not():
    ann, bo = crowd(2)
    for _ in range(REPORTING.limit):
        REPORTING.spend(ann.pk)
    assert report(ann, bo).status_code == 429
    ann.block(bo)


def test_a_report_is_closed_once_and_dropped_a_year_later(admin_user):
    ann, bo = crowd(2)
    closed, still_open = (reports.file_report(ann.pk, bo.pk, reason=reason) for reason in ("spam", "scam"))
    assert reports.close_report(closed.pk, by=admin_user, actioned=False)
    assert not reports.close_report(closed.pk, by=None, actioned=True)
    reports.drop_old()
    assert Report.objects.get(status="dismissed").closed_by == admin_user
    with time_machine.travel(timezone.now() + timedelta(days=366)):
        reports.drop_old()
    assert list(Report.objects.all()) == [still_open]


def test_an_export_does_not_tell_who_complained():
    ann, bo = crowd(2)
    report(ann, bo, block=True)
    export = personal_data.EXPORTERS["safety"].run
    assert export(bo.pk) == {"blocks": [], "reports": [], "sanctions": [], "appeals": []}
    assert [one["profile"] for part in ("blocks", "reports") for one in export(ann.pk)[part]] == [bo.id, bo.id]
