"""Stale forms, double clicks and the map, in Chromium."""

import time

import pytest
from playwright.sync_api import expect

from cmb.dashboard.resubmission import SENT_TWICE
from cmb.queue.worker import run_until_empty
from matching.feed.blend import open_model
from matching.people.models import Profile
from matching.staff import blending
from matching.staff.figures.rollup import roll_up
from tests.browsing import PASSWORD, look, sign_in, watched
from tests.people import crowd, person

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def admin_url(page, live_server, django_user_model):
    django_user_model.objects.create_superuser("root", password=PASSWORD)
    with watched(page, live_server.url):
        sign_in(page, f"{live_server.url}/admin/login/", "root")
        expect(page.get_by_role("heading", name="Dashboard")).to_be_visible()
        yield f"{live_server.url}/admin"


def test_an_open_edit_keeps_what_the_member_changed_meanwhile(page, admin_url):
    member = person(name="Ann", bio="Old\nlines")
    page.goto(f"{admin_url}/people/profile/{member.pk}/change/")
    member.change(name="Anne", bio="New\nlines", latitude=10, longitude=10)
    page.locator("[name=birth_date]").fill("1990-02-03")
    page.locator("[name=name]").fill("Annie")
    page.locator("[name=_save]").click()
    expect(page.get_by_text("changed to “Anne” after you opened")).to_be_visible()
    look(page, "stale-edit")
    page.locator("[name=_save]").click()
    expect(page.locator("#profile")).to_contain_text("Annie")
    saved = Profile.objects.get(pk=member.pk)
    assert (str(saved.birth_date), saved.bio, round(saved.latitude)) == ("1990-02-03", "New\nlines", 10)


def test_a_double_click_on_a_slow_reply_acts_once(page, admin_url, monkeypatch):
    calls, end_split = [], blending.end_split
    monkeypatch.setattr(blending, "end_split", lambda **how: (calls.append(how), time.sleep(1.5), end_split(**how)))
    blending.change_blend({open_model("als").pk: {"trial_weight": 3}}, percent=50)
    viewer, other = crowd(2)
    viewer.like(other)
    page.goto(f"{admin_url}/models/")
    page.get_by_role("button", name="End, and adopt B").click()
    page.get_by_role("button", name="End the split").evaluate("it => { it.click(); setTimeout(() => it.click(), 400) }")
    expect(page.get_by_text(SENT_TWICE)).to_be_visible()
    expect(page.get_by_text("Ended the split.")).to_be_visible()
    assert len(calls) == 1
    run_until_empty()
    page.reload()
    expect(page.locator("#earlier-splits")).to_contain_text("B was adopted")
    look(page, "earlier-splits")


def test_places_are_named_and_drawn_at_every_zoom(page, admin_url):
    for latitude, longitude in ((29.76, -95.37), (29.76, -95.37), (29.3, -94.8), (46.88, -96.79), (40.7, -74)):
        person().change(latitude=latitude, longitude=longitude)
    roll_up()
    page.goto(f"{admin_url}/places/")
    for zoom in range(3):
        if zoom:
            page.locator("#fullest").get_by_role("link", name="Houston").click()
        expect(page.locator("#fullest")).to_contain_text("Houston, TX, US")
        page.wait_for_function("window.Chart?.getChart('map')?.config.plugins[0].id === 'atlas'")
        look(page, f"places-{zoom}")
    page.goto(f"{admin_url}/learning/version/")
    expect(page.get_by_text("There is none yet.")).to_be_visible()
    look(page, "empty-list")
