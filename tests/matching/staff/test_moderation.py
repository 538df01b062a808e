from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.forms.models import model_to_dict
from django.utils import timezone

from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account
from matching.decisions.models import Match
from matching.people import identities
from matching.people.models import Block, Plan, Profile
from matching.people.services import update_profile
from matching.safety import sanctions
from matching.safety.models import Report, Sanction
from matching.safety.reports import file_report
from matching.staff.models import EmptyFeed, Note
from matching.staff.search import search
from tests.admin_forms import form_on
from tests.matching.staff.scenes import act, give_photo, reported_member, status
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


def test_search_by_email_name_or_id():
    ann = person(name="Ann Lee", email="ann@example.com", external_id="007")
    anna, emile = person(name="anna"), person(name="Émile")
    person(name="Bo")
    for text in (" ANN@example.com ", "007", ann.id, "ann l"):
        assert search(text) == [ann.pk]
    assert search("ANN") == [ann.pk, anna.pk]
    assert search("Émi") == search("émi") == [emile.pk]
    wendy = person(name="Wendy May O'Hara-Sø")
    for text in ("O'Hara", "o\u2019hara", "OHARA", "hara", "so", "may", "o'h wen"):
        assert search(text) == [wendy.pk]
    assert search("emile") == [emile.pk]
    update_profile(wendy.pk, name="Ирина Ли")
    assert (search("hara"), search("ли"), search("ли bo")) == ([], [wendy.pk], [])
    erase_account(wendy.pk)
    assert search("ли") == []
    assert search("7") == search("%") == search("Z\0") == []


def test_the_queue_has_open_reports_oldest_first(moderator):
    (_, reported, first), (*_, second), (*_, third) = (reported_member() for _ in range(3))
    act(moderator, reported, "dismiss", report=first.pk)
    assert list(moderator.get("/admin/safety/report/").context["cl"].result_list) == [second, third]
    assert list(moderator.get("/admin/safety/report/?status=dismissed").context["cl"].result_list) == [first]
    assert status(reported) == "active"


def test_a_warning_reaches_the_member_and_closes_the_report(moderator):
    _, reported, report = reported_member()
    assert "needs a message" in act(moderator, reported, "warn", report=report.pk, message="")
    act(moderator, reported, "warn", report=report.pk, message="Do not ask for money.")
    assert "Do not ask for money." in str(reported.get("notifications/"))
    assert Report.objects.get().status == "actioned"


def test_suspend_then_ban_then_unban(moderator):
    viewer, member = person(), person()
    act(moderator, member, "suspend", days=3)
    assert Sanction.objects.get().until - timezone.now() == pytest.approx(timedelta(3), abs=timedelta(minutes=5))
    assert viewer.feed() == []
    act(moderator, member, "ban")
    assert "already banned" in act(moderator, member, "ban")
    act(moderator, member, "unban")
    assert viewer.feed() == [member.id]
    assert LogEntry.objects.count() == 3


@pytest.mark.parametrize("days", ["", "0", "-1", "366", "1e99", "soon"])
def test_a_suspension_needs_a_sensible_length(moderator, days):
    member = person()
    assert "days" in act(moderator, member, "suspend", days=days).lower()
    assert status(member) == "active"


def test_the_second_moderator_to_answer_a_report_is_refused(moderator):
    _, reported, report = reported_member()
    act(moderator, reported, "dismiss", report=report.pk)
    assert "already been closed" in act(moderator, reported, "ban", report=report.pk)
    assert status(reported) == "active"


def test_a_report_cannot_be_answered_on_another_member(moderator):
    reporter, _, report = reported_member()
    assert "Nothing was done" in act(moderator, reporter, "ban", report=report.pk)
    assert status(reporter) == "active"


def test_photos_stay_visible_after_a_ban_until_removed(moderator):
    member = person()
    key = give_photo(member)
    act(moderator, member, "ban")
    assert moderator.get(f"/admin/photos/{key}/small/").getvalue().startswith(b"\xff\xd8")
    act(moderator, member, "remove_photo", photo=key)
    assert moderator.get(f"/admin/photos/{key}/small/").status_code == 404
    assert Profile.objects.get(pk=member.pk).photo_keys == ""


def test_messages_are_shown_only_on_request_and_that_is_logged(moderator):
    reporter, reported, report = reported_member()
    page = f"/admin/safety/report/{report.pk}/change/"
    for without in (page, "/admin/safety/report/", f"/admin/people/profile/{reported.pk}/overview/"):
        assert "Send money" not in moderator.get(without).text
    assert not LogEntry.objects.exists()
    for reading in (f"{page}?messages", f"/admin/conversations/{Match.objects.get().pk}/"):
        LogEntry.objects.all().delete()
        assert "Send money" in moderator.get(reading).text
        logged = LogEntry.objects.filter(user__username="moderator", change_message__startswith="Read their messages")
        assert {entry.object_repr for entry in logged} == {reporter.id, reported.id}


def test_erasure_asks_first_and_leaves_no_name_with_staff(moderator, admin_client):
    member = person(name="Zinaida")
    admin_client.post(f"/admin/people/profile/{member.pk}/change/", model_to_dict(member.profile) | {"bio": "Edited"})
    act(moderator, member, "add_note", note="Zinaida wrote in.")
    member.feed()
    run_until_empty()
    assert EmptyFeed.objects.exists()
    act(moderator, member, "erase", agree=False)
    assert status(member) == "active"
    member.feed()  # Its record is still queued when the account goes.
    act(moderator, member, "erase", note="Asked by letter.")
    run_until_empty()
    assert status(member) == "deleted"
    assert "deleted" in act(moderator, member, "add_note", note="Too late")
    assert not Note.objects.exists()
    assert not EmptyFeed.objects.exists()
    assert LogEntry.objects.count() == 3
    assert "Asked by letter." in LogEntry.objects.latest("pk").change_message
    assert "Zinaida" not in str(list(LogEntry.objects.values()))


def test_deleting_the_account_does_not_escape_a_ban(moderator):
    _, reported, report = reported_member(email="scam@example.com")
    erase_account(reported.pk)
    run_until_empty()
    assert "Send money" in moderator.get(f"/admin/safety/report/{report.pk}/change/?messages").text
    act(moderator, reported, "ban", report=report.pk)
    assert identities.find(["scam@example.com"]).get().banned
    act(moderator, reported, "unban")
    assert not identities.find(["scam@example.com"]).get().banned


def test_a_bar_reaches_the_account_already_made_whose_page_shows_the_old_record(moderator):
    _, old, report = reported_member(email="scam@example.com")
    erase_account(old.pk)
    new = person(email="scam+2@example.com")
    page = moderator.get(f"/admin/people/profile/{new.pk}/overview/").text
    assert f"/admin/people/profile/{old.pk}/overview/" in page
    assert f"/admin/safety/report/{report.pk}/change/" in page
    assert "Banned their 1 live account." in act(moderator, old, "ban", report=report.pk)
    assert status(new) == "banned"
    act(moderator, old, "unban")
    assert status(new) == "active"


def test_a_stale_unban_does_not_lift_a_later_ban(moderator):
    member = person()
    path = f"/admin/people/profile/{member.pk}/moderate/"
    act(moderator, member, "suspend", days=3)
    asked = moderator.post(path, {"action": "unban"})
    assert "This lifts a suspension" in asked.text
    act(moderator, member, "ban")
    assert "This lifts a ban" in moderator.post(path, form_on(asked, "confirmed")).text
    assert status(member) == "banned"


def test_a_shorter_suspension_asks_first(moderator):
    member = person()
    for days in (3, 30, 2):
        act(moderator, member, "suspend", days=days, agree=False)
    assert (Sanction.objects.get(in_force=True).until - timezone.now()).days == 29


def test_what_was_typed_is_not_lost(moderator):
    _, reported, report = reported_member()
    form = {"action": "suspend", "report": report.pk, "message": "Stop that.", "note": "Third time.", "days": 999}
    kept = form_on(moderator.post(f"/admin/people/profile/{reported.pk}/moderate/", form, follow=True), "message")
    assert (kept["message"], kept["note"]) == (["Stop that."], ["Third time."])
    act(moderator, reported, "dismiss", report=report.pk, note="A joke.", message="Carry on.")
    assert all(typed in Note.objects.get().text for typed in ("A joke.", "Carry on."))


def test_an_erased_suspended_member_can_be_allowed_back(moderator):
    member = person(email="back@example.com")
    act(moderator, member, "suspend", days=3)
    erase_account(member.pk)
    assert "Allowed" in act(moderator, member, "unban")
    assert sanctions.bar_on([member.pk]) is None


def test_evidence_has_a_likes_note_once_and_photos_that_open(moderator):
    reporter, reported = person(), person()
    key = give_photo(reported)
    reported.like(reporter, note="An opener")
    reporter.like(reported)
    report = file_report(reporter.pk, reported.pk, reason="spam")
    path = f"/admin/safety/report/{report.pk}"
    assert moderator.get(f"{path}/change/?messages").text.count("An opener") == 1
    assert moderator.get(f"{path}/photos/0/").url == f"/admin/photos/{key}/large/"
    act(moderator, reported, "remove_photo", photo=key)
    give_photo(reported, "red")
    assert moderator.get(f"{path}/photos/0/").content.startswith(b"\xff\xd8")
    assert moderator.get(f"{path}/photos/1/").status_code == 404


def test_an_erased_members_page_leads_to_their_log(moderator, admin_client):
    member = person()
    plan = Plan.objects.create(key="gold", name="Gold")
    admin_client.post(f"/admin/people/membership/{member.pk}/change/", {"plan": plan.pk})
    act(moderator, person(), "ban")
    act(moderator, member, "erase")
    run_until_empty()
    log = f"/admin/people/profile/{member.pk}/log/"
    assert log in moderator.get(f"/admin/people/profile/{member.pk}/overview/").text
    read = moderator.get(log).text
    assert ["Erased the account" in read, "Banned the member" in read, "Plan: gold" in read] == [True, False, False]
    assert "Plan: gold" in admin_client.get(log).text


def test_what_was_unticked_stays_so_after_a_refusal(moderator):
    _, member, report = reported_member()
    file_report(person().pk, member.pk, reason="underage")
    form = {"action": "warn", "items": [f"reports:{report.pk}"]}
    refused = moderator.post(f"/admin/people/profile/{member.pk}/moderate/", form, follow=True)
    assert "This needs a message" in refused.text
    assert form_on(refused, "items")["items"] == form["items"]


@pytest.mark.thorough
@pytest.mark.parametrize("from_the_old_page", [True, False])
def test_unlinking_frees_the_next_owner_of_an_address(moderator, from_the_old_page):
    blocker, old = person(), person(email="recycled@example.com")
    blocker.block(old)
    update_profile(old.pk, email="moved@example.com")
    new = person(email="recycled@example.com")
    act(moderator, old, "ban")
    assert status(new) == "banned"
    one, other = (old, new) if from_the_old_page else (new, old)
    assert "Unlinked" in act(moderator, one, "unlink", accounts=[other.pk])
    assert (status(old), status(new), identities.accounts_of(new.pk)) == ("banned", "active", [new.pk])
    assert list(Block.objects.values_list("blocked", flat=True)) == [old.pk]
    assert list(identities.find(["recycled@example.com"]).values_list("profile", flat=True)) == [new.pk]
