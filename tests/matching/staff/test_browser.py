"""A moderator's and an analyst's work, in Chromium."""

import pytest
from playwright.sync_api import expect

from cmb.queue.worker import run_until_empty
from matching.feed.blend import open_model, replace_lists
from matching.feed.models import Recommender
from matching.people.models import Profile
from tests.browsing import look, sign_in, watched
from tests.matching.staff.scenes import HOSTILE, give_photo, reported_member
from tests.people import crowd, person

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def visit(page, live_server, hire):
    def as_one_of(group):
        hire("staff", group)
        sign_in(page, f"{live_server.url}/admin/", "staff")
        expect(page.get_by_role("heading", name="Dashboard")).to_be_visible()

    with watched(page, live_server.url):
        yield as_one_of


def open_section(page, title):
    page.locator("#nav-sidebar-apps").get_by_role("link", name=title).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_moderator_works_through_a_report(page, visit):
    _, reported, _ = reported_member(name=HOSTILE, bio=f"{HOSTILE}\n{'W' * 600}", email="scam@example.com")
    for colour in ("teal", "orange"):
        give_photo(reported, colour)
    visit("Moderator")
    look(page, "moderator-home")
    open_section(page, "Reports")
    look(page, "reports")
    page.get_by_role("link", name="Scam").click()
    page.get_by_role("link", name="Read the messages").click()
    expect(page.locator(".marked")).to_contain_text(f"Send money {HOSTILE}")
    page.wait_for_function("document.querySelector('.staff-photos img').naturalWidth > 0")
    look(page, "report")

    page.get_by_role("button", name="Remove photo").first.click()
    expect(page.locator(".staff-photos img")).to_have_count(1)
    page.get_by_label("Message to the member").fill(HOSTILE)
    page.get_by_label("Days").fill("3")
    page.get_by_label("Days").press("Enter")  # Must not press "Warn".
    press(page, "Suspend")
    expect(page.get_by_text("Suspended the member until")).to_be_visible()
    assert reported.request("get", "feed/").status_code in (401, 403)

    open_section(page, "Members")
    page.locator("#searchbar").fill("Scam@Example.com")
    page.locator("#searchbar").press("Enter")
    expect(page.locator("#profile h2")).to_have_text(HOSTILE)
    page.get_by_label("New note").fill(f"Wrote in. {HOSTILE}")
    press(page, "Add the note")
    expect(page.locator("#notes")).to_contain_text(f"Wrote in. {HOSTILE}")
    look(page, "member")
    page.get_by_role("link", name="Read", exact=True).click()
    look(page, "conversation")
    page.go_back()

    press(page, "Unban")
    press(page, "Let them back in")
    press(page, "Erase…")
    look(page, "erase")
    press(page, "Erase for good")
    expect(page.locator("#profile")).to_contain_text("Erased")
    look(page, "erased")
    assert Profile.objects.get(pk=reported.pk).status == "deleted"


def test_an_analyst_compares_models_and_explains_a_feed(page, visit):
    viewer, liked, *others = crowd(6, name=HOSTILE, bio=HOSTILE)
    far = person(km_north=300)
    replace_lists(open_model(HOSTILE).pk, [(viewer.pk, [one.pk for one in (liked, *others)])])
    viewer.feed()
    viewer.like(liked)
    liked.like(viewer)
    far.feed()
    run_until_empty()
    visit("Analyst")
    press(page, "Refresh")
    expect(page.get_by_text("A worker will")).to_be_visible()
    run_until_empty()
    page.reload()
    press(page, "7 days")
    likes = "Chart.getChart(document.querySelector('#likes canvas')).data.datasets[0].data"
    assert page.evaluate(likes) == [0, 0, 0, 0, 0, 0, 2]
    look(page, "home")

    open_section(page, "Models")
    expect(page.locator("#sources")).to_contain_text(HOSTILE)
    page.get_by_label("in blend B").fill("2.5")
    page.get_by_label("Members who get B").fill("50")
    press(page, "Save the blend")
    expect(page.locator("#split")).to_contain_text("50% of members")
    look(page, "models")
    press(page, "End, and adopt B")
    look(page, "end-split")
    press(page, "End the split")
    expect(page.locator("#split")).to_contain_text("None is running")
    assert Recommender.objects.get().weight == 2.5

    press(page, "Train now")
    expect(page.get_by_text("A worker will train")).to_be_visible()
    run_until_empty()
    page.reload()
    expect(page.locator("#training")).to_contain_text("Too little to learn from")

    open_section(page, "Places")
    page.locator("#driest a").click()
    expect(page.locator("#fullest tbody tr")).to_have_count(1)
    page.wait_for_function("Chart.getChart('map')")
    look(page, "places")
    open_section(page, "Health")
    expect(page.locator("#seen-filters")).to_contain_text("Mean fill")
    look(page, "health")

    open_section(page, "Explain a feed")
    page.get_by_label("Viewer's").fill(viewer.id)
    press(page, "Explain")
    expect(page.locator("#cards tbody tr")).to_have_count(4)
    look(page, "explain-feed")
    page.get_by_label("Candidate's").fill(far.id)
    press(page, "Explain")
    expect(page.locator("#answer")).to_contain_text("The candidate is not within the viewer's distance")
    look(page, "explain-pair")


def test_a_moderator_follows_a_member_to_their_deleted_account(page, live_server, visit):
    _, old, _ = reported_member(email="scam@example.com")
    assert old.request("delete", "account/").status_code == 202
    new = person(name="Back again", email="scam+2@example.com")
    visit("Moderator")
    page.goto(f"{live_server.url}/admin/people/profile/{new.pk}/overview/")
    page.locator("#accounts").get_by_role("link").click()
    press(page, "Bar from signing up again")
    press(page, "Ban")
    expect(page.locator("#accounts")).to_contain_text("Banned")
    page.locator("#accounts").get_by_role("link").click()
    expect(page.locator("#reports")).to_contain_text(old.id)
    look(page, "linked-accounts")


def test_one_form_does_not_silently_drop_what_is_typed_in_another(page, visit, live_server):
    member = person()
    visit("Moderator")
    page.goto(f"{live_server.url}/admin/people/profile/{member.pk}/overview/")
    page.get_by_label("Message to the member").fill("Half written")
    page.get_by_label("New note").fill("A note")
    page.evaluate("() => { window.confirm = question => { window.asked = question; return false; }; }")
    press(page, "Add the note")
    assert "will be lost" in page.evaluate("window.asked")
    expect(page.get_by_label("Message to the member")).to_have_value("Half written")
