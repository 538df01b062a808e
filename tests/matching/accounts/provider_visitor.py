"""Someone who comes through Apple or Google, for which a server on loopback stands in."""

import re

import pytest
from django.core import mail

from benchmarks.api.provider import id_token, stand_in
from cmb.queue.worker import run_until_empty
from matching.accounts import provider_keys
from tests.matching.accounts.visitor import DETAILS, post

HOSTED = {"apple": "ada@icloud.com", "google": "ada@gmail.com"}


@pytest.fixture(autouse=True)
def provider_server(town, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with stand_in() as server:
        settings.IDENTITY_PROVIDERS = server.settings()
        provider_keys.keys_at.cache_clear()
        yield server


def through(provider, body=None, *, sub="001", **claims):
    token = id_token(sub, claims.pop("email", HOSTED[provider]), provider, **claims)
    return post("provider", provider=provider, id_token=token, **(body or {}))


def last_mail():
    run_until_empty(["mail"])
    return mail.outbox[-1]


def mailed_code():
    return {"code": re.search(r"Code: (\d+)", last_mail().body)[1]}


def through_with_code(provider, **claims):
    assert through(provider, **claims).json()["error"]["code"] == "code_required"
    return through(provider, mailed_code(), **claims)


def finish(reply, **changes):
    assert reply.status_code == 202, reply.content
    return post("sign-up", ticket=reply.json()["ticket"], **(DETAILS | changes))
