"""Revoking Apple's tokens, and taking its notifications."""

import time
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from benchmarks.api.provider import id_token, notification
from cmb.queue.worker import run_until_empty
from matching.accounts import apple_grants
from matching.accounts.checks import check_accounts
from matching.accounts.models import AppleGrant, ProviderLink
from matching.people.models import Profile, Status
from tests.matching.accounts.provider_visitor import (
    HOSTED,
    finish,
    mailed_code,
    provider_server,  # noqa: F401
    through,
    through_with_code,
)
from tests.matching.accounts.visitor import EMAIL, call, post, refusal, sign_in, sign_up, works


@pytest.fixture
def apple(provider_server):  # noqa: F811
    return provider_server


def join(apple, subject="001"):
    return finish(through("apple", {"authorization_code": apple.authorization_code(subject)})).json()["token"]


def work():
    run_until_empty(["erasure", "apple"])


def delete(token):
    assert call(token, "delete", "account/").status_code == 202
    work()


def notify(kind, subject="001", **claims):
    return post("apple-notifications", payload=notification(kind, subject, **claims))


@pytest.mark.parametrize("exchanged_first", [True, False])
def test_deleting_an_account_revokes_its_token(apple, exchanged_first):
    token = join(apple)
    if exchanged_first:
        work()
        assert AppleGrant.objects.get().refresh_token not in call(token, "get", "account/export/").text
    assert apple.revoked == []
    delete(token)
    assert (apple.revoked, AppleGrant.objects.count()) == (["001"], 0)


def test_a_code_sent_twice_while_the_address_is_proved_keeps_its_token(apple):
    sign_up()
    back = "https://app.example/back"
    body = {"authorization_code": apple.authorization_code("001", back), "redirect_uri": back}
    through("apple", body, email=EMAIL)
    work()
    token = through("apple", body | mailed_code(), email=EMAIL).json()["token"]
    work()
    delete(token)
    assert apple.revoked == ["001"]


def test_someone_elses_code_is_not_kept(apple):
    delete(join(apple, "002"))
    assert (apple.revoked, AppleGrant.objects.count()) == ([], 0)


@pytest.mark.parametrize("fault", ["outage", "wrong key id"])
def test_a_failure_delays_the_revocation_and_not_the_erasure(apple, settings, fault):
    token = join(apple)
    work()
    apple.down = fault == "outage"
    settings.IDENTITY_PROVIDERS["apple"]["key_id"] += "" if apple.down else "x"
    call(token, "delete", "account/")
    run_until_empty(["erasure"])
    assert Profile.objects.get().email == ""
    grant = str(AppleGrant.objects.get().pk)
    with pytest.raises(apple_grants.AppleError):
        apple_grants.settle(grant)
    apple.down, settings.IDENTITY_PROVIDERS = False, apple.settings()
    apple_grants.settle(grant)
    assert apple.revoked == ["001"]


def test_coming_back_before_the_revocation_keeps_the_new_consent(apple):
    call(join(apple), "delete", "account/")
    token = join(apple)
    work()
    assert apple.revoked == []
    delete(token)
    assert apple.revoked == ["001"]


def test_an_abandoned_sign_up_leaves_no_grant(apple):
    join(apple)
    through("apple", {"authorization_code": apple.authorization_code("002")}, sub="002", email="b@icloud.com")
    with time_machine.travel(timezone.now() + timedelta(hours=4)):
        apple_grants.drop_unassigned()
    assert AppleGrant.objects.get().subject == "001"


def test_revoked_consent_signs_the_member_out_once(apple):
    token = join(apple)
    payload = notification("consent-revoked", "001")
    assert post("apple-notifications", payload=payload).status_code == 200
    assert (works(token), AppleGrant.objects.count()) == (False, 0)
    token = through("apple", email=None).json()["token"]
    assert post("apple-notifications", payload=payload).status_code == 200
    assert works(token)


@pytest.mark.thorough
@pytest.mark.parametrize("per_second", [1, 1000])
@pytest.mark.parametrize(("offset", "stays"), [(-30, True), (2, False)])
def test_a_revocation_from_before_the_last_sign_in_is_ignored(apple, per_second, offset, stays):
    token = join(apple)
    event = {"type": "consent-revoked", "sub": "001", "event_time": int(time.time() + offset) * per_second}
    assert notify("", events=event).status_code == 200
    assert works(token) == stays


@pytest.mark.parametrize("kind", ["account-deleted", "account-delete"])
def test_an_account_that_nobody_can_reach_goes_with_its_apple_account(apple, kind):
    token = join(apple)
    assert notify(kind).status_code == 200
    assert (works(token), Profile.objects.get().status) == (False, Status.DELETED)


@pytest.mark.parametrize("way_in", ["password", "mailbox"])
def test_an_account_with_another_way_in_only_loses_the_link(way_in):
    if way_in == "password":
        sign_up(HOSTED["apple"])
    token = (through("apple") if way_in == "password" else finish(through_with_code("apple", email=EMAIL))).json()[
        "token"
    ]
    notify("account-deleted")
    assert (works(token), Profile.objects.get().status, ProviderLink.objects.count()) == (False, Status.ACTIVE, 0)
    assert (sign_in(HOSTED["apple"]).status_code == 200) == (way_in == "password")


def test_other_and_faulty_notifications_change_nothing(apple):
    token = join(apple)
    assert [notify("email-disabled").status_code, notify("account-deleted", "002").status_code] == [200, 200]
    for fault in ({"aud": "other"}, {"key": None, "algorithm": "none"}, {"iat": 1}, {"events": "{"}, {"events": [1]}):
        assert refusal(notify("account-deleted", **fault)) == (400, "bad_id_token")
    assert refusal(post("apple-notifications", payload=id_token("001", None))) == (400, "bad_id_token")
    assert works(token)


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({}, []),
        ({"team_id": "", "key_id": "", "private_key": ""}, ["accounts.W002"]),
        ({"key_id": ""}, ["accounts.E002"]),
        ({"private_key": "AuthKey.p8"}, ["accounts.E003"]),
    ],
)
def test_apples_credentials_are_checked(settings, changes, found):
    settings.IDENTITY_PROVIDERS["apple"] |= changes
    assert [message.id for message in check_accounts()] == found
