import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from matching.people.attributes import declarations
from tests.attributes import define
from tests.browsing import PASSWORD, look, sign_in, watched
from tests.people import person

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_staff_relabel_an_option_and_remove_an_answer(page, live_server, town):
    define(declarations.STARTER.read_text())
    given = {"height": 171, "religion": "sikh", "smoking": "never", "pronouns": "<img src=x>"}
    member = person(attributes=given | {"languages": ["en", "pt"]})
    User.objects.create_superuser("staff", password=PASSWORD)
    with watched(page, live_server.url):
        sign_in(page, f"{live_server.url}/admin/people/attribute/", "staff")
        page.get_by_role("link", name="Smoking").click()
        look(page, "attribute")
        page.locator("[name=options-0-label]").fill("Not at all")
        page.get_by_role("button", name="Save", exact=True).click()
        look(page, "attributes")
        page.goto(f"{live_server.url}/admin/people/profile/{member.pk}/change/")
        page.get_by_label("Pronouns: <img src=x>").check()
        look(page, "member-edit")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator("#profile")).to_contain_text("Not at all")
        expect(page.locator("#profile")).not_to_contain_text("Pronouns")
        look(page, "member-answers")
