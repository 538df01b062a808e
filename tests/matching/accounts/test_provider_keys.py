from types import SimpleNamespace

import httpx
import pytest

from benchmarks.api.provider import stand_in
from matching.accounts import provider_keys
from matching.accounts.provider_keys import FRESH_SECONDS, PAUSE_SECONDS, USABLE_SECONDS, KeysUnavailableError


@pytest.fixture
def apple(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with stand_in() as server:
        keys = provider_keys.ProviderKeys(server.settings()["apple"]["keys_url"])
        apple = SimpleNamespace(server=server, keys=keys, now=0)
        monkeypatch.setattr(provider_keys, "monotonic", lambda: apple.now)
        assert keys.find("only")
        yield apple


def test_the_last_good_keys_serve_through_an_outage_but_not_for_ever(apple):
    apple.server.down, apple.now = True, FRESH_SECONDS
    assert all(apple.keys.find("only") for _ in range(5))
    assert apple.server.key_fetches == 2
    with pytest.raises(KeysUnavailableError):
        apple.keys.find("new")
    apple.now = USABLE_SECONDS
    with pytest.raises(KeysUnavailableError):
        apple.keys.find("only")
    apple.server.down, apple.now = False, USABLE_SECONDS + PAUSE_SECONDS
    assert apple.keys.find("only")


def test_unknown_keys_cause_few_fetches(apple):
    apple.now = PAUSE_SECONDS
    assert [apple.keys.find(name) for name in "abc"] == [None] * 3
    assert apple.server.key_fetches == 2


@pytest.mark.parametrize("body", [None, b"<html>", b"[]", b"{}", b'{"keys": []}'])
def test_a_reset_or_a_senseless_reply_is_an_outage_that_others_do_not_wait_for(apple, monkeypatch, body):
    def get(url, timeout):
        assert apple.keys.find("only")  # As another request would, meanwhile.
        if body is None:
            raise httpx.ReadError("Connection reset by peer")
        return httpx.Response(200, content=body, request=httpx.Request("GET", url))

    monkeypatch.setattr(httpx, "get", get)
    apple.now = FRESH_SECONDS
    assert apple.keys.find("only")
