from datetime import UTC, datetime

import pytest
import time_machine
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User

from matching.accounts import jobs
from matching.accounts.models import AgeHold
from matching.staff.groups import create_groups
from tests import browsing
from tests.matching.accounts.provider_visitor import finish, provider_server, through  # noqa: F401
from tests.matching.accounts.visitor import DETAILS, EMAIL, PASSWORD, call, post, refusal, sign_up, ticket, try_sign_up

MINOR = f"{datetime.now(UTC).year - 15}-05-01"
HELD = (403, "under_age")
PAGE = "/admin/accounts/agehold/"


def test_a_refused_minor_cannot_try_another_date():
    assert list(try_sign_up(birth_date=MINOR).json()["error"]["fields"]) == ["birth_date"]
    assert refusal(try_sign_up()) == refusal(try_sign_up("Ada+2@example.com")) == HELD
    change = {"ticket": ticket(), "current_password": PASSWORD}
    assert refusal(call(sign_up("other@example.com"), "put", "account/email/", change)) == HELD
    assert "ada@" not in str(AgeHold.objects.values().get())


def test_the_hold_follows_the_providers_id():
    finish(through("apple"), birth_date=MINOR)
    assert refusal(finish(through("apple", email="x1@privaterelay.appleid.com"))) == HELD


@pytest.mark.thorough
@pytest.mark.parametrize(("born", "eve", "day"), [("2014-06-15", (6, 14), (6, 15)), ("2016-02-29", (2, 28), (3, 1))])
def test_the_hold_ends_when_the_first_date_makes_them_18(born, eve, day):
    year = int(born[:4]) + 18
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC)):
        try_sign_up(birth_date=born)
        assert refusal(try_sign_up(birth_date="2012-02-01")) == HELD
    with time_machine.travel(datetime(year, *eve, 23, tzinfo=UTC)):
        jobs.drop_expired()
        assert refusal(try_sign_up()) == HELD
    with time_machine.travel(datetime(year, *day, tzinfo=UTC)):
        assert try_sign_up(birth_date=born).status_code == 201
        jobs.drop_expired()
    assert not AgeHold.objects.exists()


def test_only_a_minors_date_with_a_proved_address_makes_a_hold():
    assert refusal(post("sign-up", ticket="no.pe", **DETAILS | {"birth_date": MINOR})) == (400, "bad_ticket")
    for slip in ("9999-01-01", "0001-01-01"):
        assert list(try_sign_up(birth_date=slip).json()["error"]["fields"]) == ["birth_date"]
    sign_up()
    assert refusal(try_sign_up(birth_date=MINOR)) == (409, "account_exists")
    assert not AgeHold.objects.exists()


def staff(client, group):
    create_groups()
    user = User.objects.create_user(group, is_staff=True)
    user.groups.add(Group.objects.get(name=group))
    client.force_login(user)
    return client


def test_a_moderator_finds_a_hold_by_its_address_and_lifts_it(client):
    for email in (EMAIL, "other@example.com"):
        try_sign_up(email, birth_date=MINOR)
    form = {"action": "lift", "_selected_action": list(AgeHold.objects.values_list("pk", flat=True))}
    assert staff(client, "Analyst").post(f"{PAGE}?q={EMAIL}", form).status_code == 403
    assert len(staff(client, "Moderator").get(PAGE).context["cl"].result_list) == 0
    assert len(client.get(PAGE, {"q": " Ada+x@example.com"}).context["cl"].result_list) == 1
    client.post(f"{PAGE}?q={EMAIL}", form)
    assert try_sign_up().status_code == 201
    assert refusal(try_sign_up("other@example.com")) == HELD
    assert LogEntry.objects.get().change_message == "Lifted"


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_lifting_in_a_browser(page, live_server):
    try_sign_up(birth_date=MINOR)
    User.objects.create_superuser("root", password=browsing.PASSWORD)
    with browsing.watched(page, live_server.url):
        browsing.sign_in(page, f"{live_server.url}/admin/", "root")
        page.get_by_role("link", name="Age holds").click()
        browsing.look(page, "age-holds-empty")
        page.locator("#searchbar").fill(EMAIL)
        page.keyboard.press("Enter")
        page.locator("input.action-select").check()
        page.locator("select[name=action]").select_option("lift")
        browsing.look(page, "age-holds")
        page.get_by_role("button", name="Run").click()
        page.get_by_text("The hold is lifted").wait_for()
    assert not AgeHold.objects.exists()
