import hashlib
from datetime import timedelta
from importlib import import_module

import pytest
import time_machine
from cryptography.hazmat.primitives.asymmetric import rsa
from django.apps import apps
from django.core import mail
from django.utils import timezone

from benchmarks.api.provider import ISSUERS, id_token
from matching.accounts import providers
from matching.accounts.erasure import erase_account
from matching.accounts.models import ProviderLink, UsedToken
from matching.people import tokens
from matching.people.identities import accounts_of
from matching.people.models import Profile
from matching.safety import sanctions
from tests.matching.accounts.provider_visitor import (
    HOSTED,
    finish,
    last_mail,
    mailed_code,
    provider_server,  # noqa: F401
    through,
    through_with_code,
)
from tests.matching.accounts.test_races import at_once
from tests.matching.accounts.visitor import EMAIL, PASSWORD, call, post, refusal, sign_in, sign_up, ticket, works

CODE_REQUIRED = (403, "code_required")
BAD_TOKEN = (400, "bad_id_token")
WORKSPACE = {"email": EMAIL, "hd": "example.com"}


@pytest.mark.parametrize("provider", ISSUERS)
def test_someone_new_signs_up_and_is_known_again_without_an_address(provider, provider_server):  # noqa: F811
    me = finish(through(provider)).json()["me"]
    session = through(provider, email=None).json()
    assert session["me"] == me
    account = call(session["token"], "get", "account/").json()
    assert account == {"email": HOSTED[provider], "has_password": False, "providers": [provider]}
    assert provider_server.key_fetches == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"key": rsa.generate_private_key(65537, 2048)},
        {"key": None, "algorithm": "none"},
        {"key": "x" * 32, "algorithm": "HS256"},
        {"kid": "unknown"},
        {"aud": "another app"},
        {"iss": ISSUERS["google"]},
        {"exp": 1_000_000_000},
        {"exp": None},
        {"sub": None},
    ],
)
def test_a_faulty_token_is_refused(fault):
    assert refusal(through("apple", **fault)) == BAD_TOKEN


@pytest.mark.parametrize("flag", [False, "false", None])
def test_an_unverified_address_counts_for_nothing(flag):
    sign_up(HOSTED["apple"])
    assert refusal(through("apple", email_verified=flag)) == (400, "email_unverified")


HASHED = hashlib.sha256(b"secret").hexdigest()


@pytest.mark.parametrize(
    ("claimed", "sent", "status"),
    [
        (HASHED, "secret", 202),
        ("plain", "plain", 202),
        (HASHED, HASHED, 400),
        (HASHED, "other", 400),
        (HASHED, None, 400),
        ("plain", None, 400),
        (None, "secret", 400),
    ],
)
def test_the_nonce_must_fit(claimed, sent, status):
    assert through("apple", sent and {"nonce": sent}, nonce=claimed).status_code == status


def test_a_token_is_accepted_once_however_it_is_spelt(redis):
    finish(through("apple"))
    token = id_token("001", None)
    assert post("provider", provider="apple", id_token=token).status_code == 200
    redis.flushall()
    for again in (token, f"{token}=="):
        assert refusal(post("provider", provider="apple", id_token=again)) == BAD_TOKEN
    for minutes, remembered in ((10.5, 2), (13, 0)):
        with time_machine.travel(timezone.now() + timedelta(minutes=minutes)):
            providers.drop_expired()
            assert refusal(post("provider", provider="apple", id_token=token)) == BAD_TOKEN
        assert UsedToken.objects.count() == remembered


@pytest.mark.django_db(transaction=True)
def test_one_token_sent_at_once_opens_one_session():
    sign_up(HOSTED["apple"])
    token = id_token("001", HOSTED["apple"])
    replies = at_once(4, lambda _: post("provider", provider="apple", id_token=token))
    assert sorted(reply.status_code for reply in replies) == [200, 400, 400, 400]


@pytest.mark.thorough
@pytest.mark.parametrize("provider", ISSUERS)
@pytest.mark.parametrize(("has_account", "status"), [(False, 202), (True, 200)])
def test_an_address_that_the_provider_does_not_host_needs_its_code(provider, has_account, status):
    if has_account:
        sign_up()
    request = {"provider": provider, "id_token": id_token("001", EMAIL, provider)}
    assert refusal(post("provider", **request)) == CODE_REQUIRED
    assert last_mail().to == [EMAIL]
    code = mailed_code()
    assert refusal(post("provider", **request, code="0")) == (400, "bad_code")
    assert refusal(post("provider", **request, ticket=ticket("own@example.com"))) == (400, "bad_ticket")
    assert not ProviderLink.objects.exists()
    reply = post("provider", **request, **code)
    assert reply.status_code == status
    assert refusal(through(provider, code, sub="002", email=EMAIL)) == (400, "bad_code")
    if not has_account:
        finish(reply)
    assert works(through(provider, email=EMAIL).json()["token"])


def test_the_link_in_the_mail_does_as_well_as_the_code():
    sign_up()
    assert through("google", {"ticket": ticket()}, email=EMAIL).status_code == 200


def test_linking_is_announced_once_and_signs_nobody_out():
    phone = sign_up()
    mail.outbox.clear()
    for _ in range(2):
        assert through("google", **WORKSPACE).status_code == 200
    assert (last_mail().to, "with Google was added" in last_mail().subject, len(mail.outbox)) == ([EMAIL], True, 1)
    assert works(phone)
    assert sign_in().status_code == 200


def test_a_second_id_of_one_provider_needs_the_code_and_replaces_the_first():
    earlier = finish(through("google", **WORKSPACE)).json()["token"]
    assert refusal(through("google", sub="002", **WORKSPACE)) == CODE_REQUIRED
    assert works(earlier)
    assert works(through("google", mailed_code(), sub="002", **WORKSPACE).json()["token"])
    assert "was removed" in last_mail().body
    assert not works(earlier)
    assert refusal(through("google", **WORKSPACE)) == CODE_REQUIRED


def test_a_providers_ticket_cannot_take_or_delete_an_account():
    proof = through("google").json()["ticket"]
    assert refusal(post("reset-password", ticket=proof, password=PASSWORD)) == (400, "bad_ticket")
    assert refusal(post("delete-account", ticket=proof)) == (400, "bad_ticket")
    assert refusal(through("apple", {"ticket": proof}, email=HOSTED["google"])) == (400, "bad_ticket")


def test_a_reset_shuts_out_an_earlier_owner_of_the_address():
    finish(through_with_code("google", email=EMAIL))
    post("reset-password", ticket=ticket(), password=PASSWORD)
    assert refusal(through("google", email=EMAIL)) == CODE_REQUIRED


def test_a_ban_follows_the_providers_id_to_a_new_address():
    finish(through("apple"))
    banned = Profile.objects.get().pk
    sanctions.ban(banned, by=None)
    assert refusal(through("apple")) == (403, "banned")
    erase_account(banned)
    assert refusal(finish(through("apple", email="other@icloud.com"))) == (403, "banned")


def test_a_banned_id_cannot_open_a_second_account():
    finish(through("apple"))
    banned = Profile.objects.get().pk
    sanctions.ban(banned, by=None)
    erase_account(banned)
    sign_up("other@icloud.com")
    assert refusal(through("apple", email="other@icloud.com")) == (403, "banned")


def test_an_id_ties_a_persons_accounts_together():
    finish(through("apple"))
    first = Profile.objects.get().pk
    erase_account(first)
    finish(through("apple", email="x1@privaterelay.appleid.com"))
    assert len(accounts_of(first)) == 2


def test_a_provider_that_is_down_or_not_set_up_says_so(provider_server, settings):  # noqa: F811
    provider_server.down = True
    assert refusal(through("apple")) == (503, "unavailable")
    settings.IDENTITY_PROVIDERS["apple"]["client_ids"] = []
    assert refusal(through("apple")) == (400, "provider_not_configured")


def upgraded_account(*links, email=EMAIL, has_password=False):
    """An account with links as 0.1.0 stored them. Returns a token that was issued then."""
    sign_up(email)
    if not has_password:
        Profile.objects.update(password_hash="")
    profile = Profile.objects.get()
    for provider, subject in links:
        ProviderLink.objects.create(profile=profile, provider=provider, subject=subject)
    import_module("matching.accounts.migrations.0003_doubt_unproved_links").doubt_unproved_links(apps, None)
    return tokens.issue(profile.pk)


def test_an_old_link_that_is_the_only_way_in_works_until_the_addresss_owner_comes():
    upgraded_account(("google", "001"))
    squatter = through("google", email=EMAIL).json()["token"]
    assert works(through_with_code("apple", email=EMAIL).json()["token"])
    assert not works(squatter)
    assert refusal(through("google", email=EMAIL)) == CODE_REQUIRED


def test_old_links_that_share_an_account_ask_for_the_code_once():
    squatter = upgraded_account(("google", "001"), ("apple", "001"), has_password=True)
    assert refusal(through("google", email="own@gmail.com")) == CODE_REQUIRED
    assert last_mail().to == [EMAIL]
    assert through_with_code("apple", email=EMAIL).status_code == 200
    assert through("apple", email=EMAIL).status_code == 200
    assert not works(squatter)
    assert refusal(sign_in()) == (400, "bad_credentials")


@pytest.mark.parametrize("claims", [WORKSPACE, {"email": HOSTED["google"]}])
def test_an_old_link_from_a_hosted_address_goes_on_unchanged(claims):
    phone = upgraded_account(("google", "001"), email=claims["email"], has_password=True)
    assert through("google", **claims).status_code == 200
    assert ProviderLink.objects.get().address_proved
    assert works(phone)


def test_two_old_ids_of_one_provider_are_both_doubted():
    upgraded_account(("apple", "001"), ("apple", "002"), email=HOSTED["apple"])
    assert {refusal(through("apple", sub=sub)) for sub in ("001", "002")} == {CODE_REQUIRED}
