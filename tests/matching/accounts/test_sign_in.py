import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher, make_password
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient

from cmb import settings as product_settings
from cmb.queue.worker import run_until_empty
from matching.accounts import passwords, sessions
from matching.people.authentication import sign_in as sign_request_in
from matching.people.models import Profile, Token
from matching.people.tokens import read_claim
from tests.matching.accounts.visitor import EMAIL, PASSWORD, call, post, refusal, sign_in, sign_up, ticket, works
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")

NEW_PASSWORD = " daffodils in the sun "


def test_each_sign_in_is_a_device_and_no_token_is_stored():
    first = sign_up(device="Phone")
    second = sign_in("ADA@example.com", device="Tablet").json()["token"]
    devices = call(second, "get", "account/devices/").json()["results"]
    assert [(one["name"], one["current"], bool(one["last_used"])) for one in devices] == [
        ("Tablet", True, True),
        ("Phone", False, False),
    ]
    stored = str(list(Token.objects.values()))
    assert first[:48] not in stored
    assert second[:48] not in stored


def test_signing_out_ends_that_token_alone():
    first, second = sign_up(), sign_in().json()["token"]
    assert call(first, "post", "auth/sign-out/").status_code == 204
    assert (works(first), works(second)) == (False, True)


def test_devices_are_signed_out_by_their_owner_alone():
    first, second, third = sign_up(), sign_in().json()["token"], sign_in().json()["token"]
    path = f"account/devices/{call(first, 'get', 'account/devices/').json()['results'][0]['id']}/"
    stranger = person()
    assert stranger.request("delete", path).status_code == 404
    assert call(first, "delete", path).status_code == 204
    assert (works(second), works(third)) == (True, False)
    assert call(first, "delete", "account/devices/").status_code == 204
    assert (works(first), works(second), works(stranger.token)) == (True, False, True)


def test_the_oldest_device_makes_room(monkeypatch):
    monkeypatch.setattr(sessions, "MOST_DEVICES", 2)
    tokens = [sign_up(), sign_in().json()["token"], sign_in().json()["token"]]
    assert list(map(works, tokens)) == [False, True, True]


def test_a_request_is_signed_in_by_one_statement_without_redis(redis_down):
    token = sign_up()
    assert works(token)
    with redis_down(), CaptureQueriesContext(connection) as queries:
        assert sign_request_in(read_claim(token)).pk == Profile.objects.get().pk
    assert len(queries) == 2  # The second is this test's.


def test_guessing_a_password_is_cut_off():
    sign_up()
    assert {refusal(sign_in(password="wrong")) for _ in range(10)} == {(400, "bad_credentials")}
    assert refusal(sign_in()) == (429, "throttled")
    assert post("reset-password", ticket=ticket(), password=NEW_PASSWORD).status_code == 200


def test_the_new_password_works_at_once_after_a_lockout():
    sign_up()
    assert [sign_in(password="forgotten").status_code for _ in range(11)][-1] == 429
    assert post("reset-password", ticket=ticket(), password="daffodils in the sun").status_code == 200
    assert sign_in(password="daffodils in the sun").status_code == 200


@pytest.mark.thorough
def test_a_forged_forwarding_header_does_not_dodge_the_limit_on_a_network():
    statuses = [
        APIClient().post("/api/v1/auth/sign-in/", {}, headers={"X-Forwarded-For": f"192.0.2.{n}"}).status_code
        for n in range(121)
    ]
    assert statuses == [400] * 120 + [429]


def test_guesses_are_refused_while_they_cannot_be_counted(redis_down):
    sign_up()
    with redis_down():
        assert refusal(sign_in()) == (503, "unavailable")


def test_changing_the_password_ends_every_token_and_ticket():
    first, second, earlier_ticket = sign_up(), sign_in().json()["token"], ticket()
    wrong = call(first, "put", "account/password/", {"current_password": "wrong", "password": NEW_PASSWORD})
    assert refusal(wrong) == (400, "bad_credentials")
    changed = call(first, "put", "account/password/", {"current_password": PASSWORD, "password": NEW_PASSWORD})
    assert [works(first), works(second), works(changed.json()["token"])] == [False, False, True]
    assert [sign_in(password=one).status_code for one in (PASSWORD, NEW_PASSWORD.strip(), NEW_PASSWORD)] == [
        400,
        400,
        200,
    ]
    assert refusal(post("verify", ticket=earlier_ticket)) == (400, "bad_ticket")
    run_until_empty(["mail"])
    assert mail.outbox[-1].subject == "Your cmb password was changed"


def test_a_reset_ends_every_token_and_works_once():
    old, proof = sign_up(), ticket()
    assert post("verify", ticket=proof).json()["has_account"]
    assert refusal(post("reset-password", ticket=proof, password="123")) == (400, "weak_password")
    new = post("reset-password", ticket=proof, password=NEW_PASSWORD).json()["token"]
    assert (works(old), works(new)) == (False, True)
    assert refusal(post("reset-password", ticket=proof, password=PASSWORD)) == (400, "bad_ticket")
    assert refusal(post("reset-password", ticket=ticket("no@example.com"), password=PASSWORD)) == (404, "no_account")


def test_a_sign_in_that_a_reset_overtakes_gets_no_token(monkeypatch):
    sign_up()
    check = passwords.check

    def check_then_reset(*arguments, **options):
        kept = check(*arguments, **options)
        Profile.objects.update(password_hash=make_password(NEW_PASSWORD))
        return kept

    monkeypatch.setattr(passwords, "check", check_then_reset)
    assert refusal(sign_in()) == (400, "bad_credentials")


def test_a_loaded_hash_signs_in_and_is_upgraded():
    loaded = PBKDF2PasswordHasher().encode("old", "saltsaltsalt", iterations=1000)
    person(email=EMAIL, password_hash=loaded)
    assert works(sign_in(password="old").json()["token"])
    assert Profile.objects.get().password_hash != loaded
    assert sign_in(password="old").status_code == 200


@pytest.mark.parametrize("stored", ["", "pbkdf2_sha256$cut", "pbkdf2_sha256$x$y$z", "unknown$1$2"])
def test_someone_loaded_without_a_usable_hash_claims_the_account_by_email(stored):
    loaded = person(email=EMAIL, password_hash=stored)
    assert refusal(sign_in()) == (400, "bad_credentials")
    assert post("reset-password", ticket=ticket(), password=PASSWORD).json()["me"]["id"] == loaded.id
    assert sign_in().status_code == 200


def test_changing_the_address_takes_its_proof_and_the_password():
    token = sign_up()
    person(email="taken@example.com")

    def change(email, password=PASSWORD):
        return call(token, "put", "account/email/", {"ticket": ticket(email), "current_password": password})

    assert refusal(change("new@example.com", "wrong")) == (400, "bad_credentials")
    assert refusal(change("taken@example.com")) == (409, "account_exists")
    assert change("new@example.com").json() == {"email": "new@example.com", "has_password": True, "providers": []}
    assert (sign_in().status_code, sign_in("new@example.com").status_code) == (400, 200)
    run_until_empty(["mail"])
    assert (mail.outbox[-1].to, mail.outbox[-1].subject) == ([EMAIL], "Your cmb e-mail address was changed")


def test_a_token_alone_adds_an_address_but_replaces_none():
    member = person()
    assert member.request("put", "account/email/", {"ticket": ticket()}).json()["email"] == EMAIL
    again = member.request("put", "account/email/", {"ticket": ticket("eve@example.com")})
    assert refusal(again) == (409, "no_password")


def test_an_unknown_address_costs_the_check_of_a_real_hash_and_opens_nothing(monkeypatch):
    loaded = PBKDF2PasswordHasher().encode(PASSWORD, "saltsaltsalt", iterations=1000)
    person(email=EMAIL, password_hash=loaded)
    checked, verify = [], PBKDF2PasswordHasher.verify
    monkeypatch.setattr(PBKDF2PasswordHasher, "verify", lambda *given: checked.append(given[1:]) or verify(*given))
    assert refusal(sign_in("nobody@example.com")) == (400, "bad_credentials")
    assert [(guess == PASSWORD, stored) for guess, stored in checked] == [(False, loaded)]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bcrypt", "bcrypt_sha256", "pbkdf2_sha1", "scrypt"])
def test_the_default_hashers_read_other_kinds_and_keep_argon2(kind, settings):
    settings.PASSWORD_HASHERS = product_settings.PASSWORD_HASHERS
    person(email=EMAIL, password_hash=make_password(PASSWORD, hasher=kind))
    assert refusal(sign_in(password="x" * 100)) == (400, "bad_credentials")
    assert sign_in().status_code == 200
    assert Profile.objects.get().password_hash.startswith("argon2$argon2id$")
