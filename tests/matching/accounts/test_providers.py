"""Apple and Google are stood in for by a key server on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from matching.accounts import providers
from matching.accounts.leaving import erase_account
from matching.people.models import Profile
from matching.safety import sanctions
from tests.matching.accounts.visitor import DETAILS, EMAIL, PASSWORD, call, post, refusal, sign_up, ticket, works

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
ISSUERS = {"apple": "https://appleid.apple.com", "google": "https://accounts.google.com"}


@pytest.fixture(autouse=True)
def key_server(town, settings, monkeypatch):
    keys = {"keys": [RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "one", "use": "sig"}]}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.fetches += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps(keys).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fetches, server.status = 0, 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        local = {"client_ids": ["ios", "android"], "keys_url": f"http://127.0.0.1:{server.server_port}/"}
        settings.IDENTITY_PROVIDERS = {name: one | local for name, one in settings.IDENTITY_PROVIDERS.items()}
        providers._keys.cache_clear()
        yield server
        server.shutdown()


def through(provider, key=KEY, algorithm="RS256", kid="one", **changes):
    claims = {"iss": ISSUERS[provider], "aud": "android", "sub": "001", "exp": time.time() + 600}
    claims |= {"email": EMAIL, "email_verified": "true", **changes}
    given = {name: value for name, value in claims.items() if value is not None}
    return post("provider", provider=provider, id_token=jwt.encode(given, key, algorithm, {"kid": kid}))


def sign_up_through(provider, **claims):
    return post("sign-up", ticket=through(provider, **claims).json()["ticket"], **DETAILS)


@pytest.mark.parametrize("provider", ISSUERS)
def test_someone_new_signs_up_and_is_known_again_without_an_address(provider, key_server):
    assert through(provider).status_code == 202
    me = sign_up_through(provider).json()["me"]
    session = through(provider, email=None).json()
    assert session["me"] == me
    account = call(session["token"], "get", "account/").json()
    assert account == {"email": EMAIL, "has_password": False, "providers": [provider]}
    assert key_server.fetches == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"key": OTHER_KEY},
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
    assert refusal(through("apple", **fault)) == (400, "bad_id_token")


@pytest.mark.parametrize("flag", [False, "false", None])
def test_an_unverified_address_counts_for_nothing(flag):
    sign_up()
    assert refusal(through("apple", email_verified=flag)) == (400, "email_unverified")


def test_an_account_is_joined_only_by_a_provider_that_knows_who_has_the_address_now():
    sign_up()
    assert refusal(through("google")) == (409, "account_exists")
    assert works(through("google", hd="example.com").json()["token"])
    assert works(through("apple").json()["token"])
    assert Profile.objects.count() == 1


def test_a_providers_ticket_cannot_take_or_delete_an_account():
    proof = through("google").json()["ticket"]
    assert refusal(post("reset-password", ticket=proof, password=PASSWORD)) == (400, "bad_ticket")
    assert refusal(post("delete-account", ticket=proof)) == (400, "bad_ticket")


def test_a_reset_shuts_out_an_earlier_owner_of_the_address():
    sign_up_through("google")
    post("reset-password", ticket=ticket(), password=PASSWORD)
    assert refusal(through("google")) == (409, "account_exists")


def test_a_ban_follows_the_providers_id_to_a_new_address():
    sign_up_through("apple")
    banned = Profile.objects.get().pk
    sanctions.ban(banned, by=None)
    assert refusal(through("apple")) == (403, "banned")
    erase_account(banned)
    assert refusal(sign_up_through("apple", email="other@example.com")) == (403, "banned")


def test_a_provider_that_is_down_or_not_set_up_says_so(key_server, settings):
    key_server.status = 500
    assert refusal(through("apple")) == (503, "unavailable")
    settings.IDENTITY_PROVIDERS["apple"]["client_ids"] = []
    assert refusal(through("apple")) == (400, "provider_not_configured")
