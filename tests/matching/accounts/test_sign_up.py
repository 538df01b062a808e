from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.contrib.auth.models import User
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext

from matching.accounts import verification
from matching.accounts.models import Verification
from matching.people.models import Profile
from tests.matching.accounts.visitor import (
    DETAILS,
    EMAIL,
    PASSWORD,
    call,
    mailed,
    post,
    refusal,
    sign_in,
    sign_up,
    ticket,
    try_sign_up,
)
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


def test_a_code_leads_to_an_account_that_others_see():
    other = person()
    code, _ = mailed("Ada@Example.com")
    proof = post("verify", email=EMAIL, code=f"{code[:4]} {code[4:]}").json()
    assert (proof["email"], proof["has_account"]) == (EMAIL, False)
    assert other.feed() == []

    session = post("sign-up", ticket=proof["ticket"], password=PASSWORD, **DETAILS).json()
    assert call(session["token"], "get", "me/").json() == session["me"]
    assert session["me"]["email"] == EMAIL
    assert other.feed() == [session["me"]["id"]]


def test_the_link_works_without_the_code(client):
    link_ticket = ticket()
    assert post("verify", ticket=link_ticket).json() == {"ticket": link_ticket, "email": EMAIL, "has_account": False}
    assert f"http://127.0.0.1:8000/app/verify/#ticket={link_ticket}" in mail.outbox[0].body
    assert b"type the code" in client.get("/app/verify/").content


@pytest.mark.parametrize(("born", "status"), [("2012-06-15", 201), ("2012-06-16", 400), ("2040-01-01", 400)])
def test_only_adults_sign_up(born, status):
    with time_machine.travel(datetime(2030, 6, 15, 12, tzinfo=UTC)):
        response = try_sign_up(birth_date=born)
    assert response.status_code == status
    assert Profile.objects.count() == (status == 201)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"password": "password1"}, "password"),
        ({"password": "ada@example.com"}, "password"),
        ({"min_age": 40, "max_age": 30}, "min_age"),
        ({"name": "A\x00da"}, "name"),
        ({"latitude": "NaN"}, "latitude"),
        ({"timezone": "Mars/Base"}, "timezone"),
        ({"seeks": []}, "seeks"),
    ],
)
def test_a_refusal_names_the_field_and_leaves_the_ticket_good(change, field):
    body = {"ticket": ticket(), "password": PASSWORD, **DETAILS}
    assert list(post("sign-up", **body | change).json()["error"]["fields"]) == [field]
    assert post("sign-up", **body).status_code == 201
    assert refusal(post("sign-up", **body)) == (400, "bad_ticket")


def test_a_password_is_required():
    assert list(post("sign-up", ticket=ticket(), **DETAILS).json()["error"]["fields"]) == ["password"]


def test_an_address_has_one_account():
    sign_up()
    assert refusal(try_sign_up("ADA@example.com")) == (409, "account_exists")


def test_replies_and_work_are_the_same_with_and_without_an_account():
    sign_up()

    def observe(email):
        with CaptureQueriesContext(connection) as queries:
            asked = post("code", email=email)
        replies = [asked, post("verify", email=email, code="0"), sign_in(email, "a wrong password")]
        return len(queries), [(reply.status_code, reply.content, dict(reply.headers)) for reply in replies]

    assert observe(EMAIL) == observe("nobody@example.com")


def test_guessing_a_code_is_cut_off_but_the_link_still_works():
    code, link_ticket = mailed()
    assert [refusal(post("verify", email=EMAIL, code="1")) for _ in range(5)] == [(400, "bad_code")] * 5
    stopped = post("verify", email=EMAIL, code=code)
    assert refusal(stopped) == (429, "throttled")
    assert int(stopped["Retry-After"]) > 0
    assert post("verify", ticket=link_ticket).status_code == 200


def test_a_code_is_for_its_own_address():
    code, _ = mailed()
    mailed("eve@example.com")
    assert refusal(post("verify", email="eve@example.com", code=code)) == (400, "bad_code")


def test_asking_again_repeats_the_code_and_cannot_flood_a_mailbox():
    assert mailed() == mailed()
    assert [post("code", email=f"ada+{n}@example.com").status_code for n in range(4)] == [202, 202, 202, 429]


def test_codes_and_tickets_expire_and_are_then_forgotten():
    code, link_ticket = mailed()
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=61)):
        assert refusal(post("verify", email=EMAIL, code=code)) == (400, "bad_code")
        assert refusal(post("verify", ticket=link_ticket)) == (400, "bad_ticket")
        verification.drop_expired()
    assert not Verification.objects.exists()


def test_a_row_in_the_database_is_not_a_ticket():
    ticket()
    nonce = Verification.objects.get().nonce
    for forged in (nonce, f"{nonce}.", f"{nonce}.é"):
        assert refusal(post("verify", ticket=forged)) == (400, "bad_ticket")


def test_a_member_cannot_enter_the_admin(client):
    token = sign_up()
    client.post("/admin/login/", {"username": EMAIL, "password": PASSWORD})
    assert client.get("/admin/", headers={"Authorization": f"Bearer {token}"}).status_code == 302
    assert not User.objects.exists()


def test_sign_up_can_start_paused():
    other = person()
    token = sign_up(paused=True)
    me = call(token, "get", "me/").json()
    assert (me["paused"], other.feed()) == (True, [])
    call(token, "patch", "me/", {"paused": False})
    assert other.feed() == [me["id"]]
