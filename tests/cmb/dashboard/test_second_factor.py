import base64
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client
from django_otp.oath import totp
from playwright.sync_api import expect
from rest_framework.authentication import BasicAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from tests.browsing import PASSWORD, look, sign_in, watched

STEP = "/admin/second-factor/"


@pytest.fixture(autouse=True)
def ann(town, settings):
    settings.STAFF_SECOND_FACTOR = True
    return User.objects.create_superuser("ann", password=PASSWORD)


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC), tick=False) as traveller:
        yield traveller


def code_for(key):
    return f"{totp(base64.b32decode(key)):06}"


def with_password():
    client = Client()
    assert client.post("/admin/login/", {"username": "ann", "password": PASSWORD}).status_code == 302
    return client


def enrolled(client=None):
    client = client or with_password()
    shown = client.get(STEP).context
    assert client.post(STEP, {"code": code_for(shown["key"])}).url == "/admin/"
    return client, shown["key"], shown["recovery_codes"]


def is_in(client):
    """The admin and the set store's API must agree."""
    page = client.get("/admin/auth/user/").status_code
    api = client.post("/api/crdt/select/", {"keys": ["a"]}, content_type="application/json").status_code
    assert (page, api) in ((200, 200), (302, 403), (302, 401))
    return page == 200


def test_a_password_alone_opens_nothing(clock):
    client = with_password()
    assert not is_in(client)
    assert client.post(STEP, {"code": "nonsense\0"}).context["was_wrong"]
    assert not is_in(client)
    assert is_in(enrolled(client)[0])


def test_a_session_from_before_must_give_its_password_before_enrolling(client, ann):
    client.force_login(ann)
    assert not is_in(client)
    assert client.get(STEP).url.startswith("/admin/login/")


def test_a_code_works_once_and_guesses_must_wait(clock):
    _, key, _ = enrolled()
    client = with_password()
    assert "key" not in client.get(STEP).context
    client.post(STEP, {"code": code_for(key)})
    assert not is_in(client)
    for _ in range(6):
        clock.shift(40)
        client.post(STEP, {"code": "abcdef"})
    clock.shift(40)
    client.post(STEP, {"code": code_for(key)})
    assert not is_in(client)
    clock.shift(40)
    before = client.session.session_key
    assert client.post(f"{STEP}?next=//example.com/", {"code": code_for(key)}).url == "/admin/"
    assert is_in(client)
    assert client.session.session_key != before


def test_a_recovery_code_works_once(clock):
    code = enrolled()[2][0]
    first, second = with_password(), with_password()
    for client in (first, second):
        client.post(STEP, {"code": f" {code.upper()} "})
    assert (is_in(first), is_in(second)) == (True, False)


def test_someone_else_with_the_password_cannot_use_their_own_key(clock):
    other = with_password()
    their_key = other.get(STEP).context["key"]
    owner, key, _ = enrolled()
    other.post(STEP, {"code": code_for(their_key)})
    assert (key != their_key, is_in(owner), is_in(other)) == (True, True, False)


def test_replacing_the_app_takes_a_right_code_and_a_recent_password(clock):
    client, _, codes = enrolled()
    elsewhere = with_password()
    elsewhere.post(STEP, {"code": codes[0]})
    client.post(STEP, {"code": "wrong"})
    assert is_in(elsewhere)
    enrolled(client)
    assert (is_in(client), is_in(elsewhere)) == (True, False)
    clock.shift(timedelta(minutes=16))
    assert client.get(STEP).url.startswith("/admin/login/")


@pytest.mark.parametrize("required", [True, False])
def test_a_reset_ends_sessions_and_lets_them_enrol_again(clock, settings, required):
    settings.STAFF_SECOND_FACTOR = required
    assert is_in(with_password()) != required
    client, _, _ = enrolled()
    assert not is_in(with_password())
    call_command("reset_second_factor", "ann")
    assert not is_in(client)
    assert is_in(enrolled()[0])
    with pytest.raises(CommandError, match="nobody"):
        call_command("reset_second_factor", "nobody")


def test_http_basic_is_refused(rf, settings, ann):
    secret = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    request = Request(rf.get("/", headers={"Authorization": f"Basic {secret}"}))
    with pytest.raises(AuthenticationFailed):
        BasicAuthentication().authenticate(request)
    settings.STAFF_SECOND_FACTOR = False
    assert BasicAuthentication().authenticate(request)[0] == ann


def test_no_admin_page_shows_a_key(clock):
    client, _, _ = enrolled()
    for path in ("otp_totp/totpdevice", "otp_static/staticdevice"):
        assert client.get(f"/admin/{path}/").status_code == 404


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_enrolling_and_recovering_in_a_browser(page, live_server):
    def enter(code):
        page.get_by_label("Code", exact=True).fill(code)
        page.get_by_role("button", name="Continue").click()

    with watched(page, live_server.url):
        sign_in(page, f"{live_server.url}/admin/auth/user/", "ann")
        expect(page.get_by_role("heading")).to_have_text("Set up your second factor")
        look(page, "second-factor-set-up")
        recovery_code = page.locator("#recovery-codes code").first.inner_text()
        enter(code_for(page.locator("#key").inner_text()))
        expect(page).to_have_url(f"{live_server.url}/admin/auth/user/")

        page.context.clear_cookies()
        sign_in(page, f"{live_server.url}/admin/auth/user/", "ann")
        enter("abcdef")
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        look(page, "second-factor-code")
        enter(recovery_code)
        expect(page.get_by_text("Recovery codes left: 9")).to_be_visible()
        look(page, "second-factor-recovered")
