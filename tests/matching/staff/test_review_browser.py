"""The queue, a ban and its appeal, in Chromium at a phone's size."""

import re

import pytest
from playwright.sync_api import expect

from cmb.queue.worker import run_until_empty
from matching.safety.models import Report
from matching.safety.reports import file_report
from tests.browsing import look, sign_in, watched
from tests.matching.staff.scenes import HOSTILE, give_photo, reported_member, status
from tests.people import crowd

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_a_bulk_ban_and_an_appeal_on_a_phone(page, live_server, hire, mailoutbox):
    def seen(name):
        look(page, name)
        page.set_viewport_size({"width": 390, "height": 844})

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    reporter, man, _ = reported_member(name="Al O'Hara", email="al@example.com")
    _, other, _ = reported_member(name=HOSTILE)
    give_photo(man)
    for one in crowd(21):
        file_report(one.pk, man.pk, reason="spam", details="He sent me a link.")
    match = reporter.get("matches/")["results"][0]["id"]
    reporter.post(f"matches/{match}/messages/", {"text": "Leave me alone.", "client_id": "2"})
    file_report(reporter.pk, man.pk, reason="harassment")
    hire("staff", "Moderator")
    with watched(page, live_server.url):
        sign_in(page, f"{live_server.url}/admin/review/", "staff")
        expect(page.locator("#people section").first).to_contain_text("Harassment, Scam, Spam (21)")
        seen("review")
        page.get_by_role("link", name="Harassment").click()
        page.get_by_role("link", name="Read the messages").click()
        expect(page.locator("#reports")).to_contain_text("23, from 22 members")
        seen("evidence")

        page.goto(f"{live_server.url}/admin/review/")
        page.get_by_label("Tick all on this page").check()
        page.get_by_label("Message to the members").fill("You sent spam.")
        press("Ban")
        page.get_by_role("link", name="Cancel").click()
        expect(page.get_by_label("Message to the members")).to_have_value("You sent spam.")
        press("Ban")
        expect(page.get_by_text("Ban: 2 people?")).to_be_visible()
        seen("review-confirm")
        press("Ban")
        expect(page.get_by_text("Nothing waits for a moderator.")).to_be_visible()
        assert (status(man), status(other), Report.objects.filter(status="open").count()) == ("banned", "banned", 0)

        run_until_empty()
        (link,) = re.findall(r"/appeal/\S+", " ".join(mail.body for mail in mailoutbox))
        page.goto(live_server.url + link)
        page.get_by_label("Why should we look again?").fill(f"It was not me. {HOSTILE}")
        seen("appeal-form")
        press("Send the appeal")
        expect(page.get_by_text("We have your appeal")).to_be_visible()

        page.goto(f"{live_server.url}/admin/review/")
        page.get_by_role("link", name="Appeal", exact=True).click()
        page.get_by_label("Message to the member").fill("We are sorry.")
        seen("appeal")
        press("Grant the appeal")
        press("Let them back in")
        expect(page.locator("#sanctions")).to_contain_text("Appeal granted")
        assert status(man) == "active"
