"""The public keys of Apple and Google. Through an outage, the last good ones serve."""

import logging
import math
import threading
from functools import cache
from time import monotonic

import httpx
import jwt

logger = logging.getLogger(__name__)

FRESH_SECONDS = 3600
USABLE_SECONDS = 7 * 86400  # A key that was withdrawn must not be trusted for ever.
PAUSE_SECONDS = 10  # Between fetches, which anyone can cause by naming an unknown key.
TIMEOUT_SECONDS = 2


class KeysUnavailableError(Exception):
    pass


class ProviderKeys:
    def __init__(self, url: str) -> None:
        self.url = url
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = threading.Lock()

    def find(self, key_id: str | None) -> jwt.PyJWK | None:
        """None if the provider has no such key. Raises `KeysUnavailableError` if that cannot be known."""
        known = self._usable(key_id)
        if known and monotonic() - self._fetched_at < FRESH_SECONDS:
            return known
        # Whoever has a key does not wait for another thread's fetch.
        if is_my_turn := self._fetching.acquire(timeout=0 if known else TIMEOUT_SECONDS):
            try:
                if monotonic() - self._tried_at >= PAUSE_SECONDS:
                    self._fetch()
            finally:
                self._fetching.release()
        key = self._usable(key_id)
        if not key and (not is_my_turn or self._fetched_at < self._tried_at):
            raise KeysUnavailableError
        return key

    def _usable(self, key_id: str | None) -> jwt.PyJWK | None:
        return self._keys.get(key_id) if monotonic() - self._fetched_at < USABLE_SECONDS else None

    def _fetch(self) -> None:
        try:
            listed = httpx.get(self.url, timeout=TIMEOUT_SECONDS).raise_for_status().json()["keys"]
            self._keys = {key.key_id: key for key in jwt.PyJWKSet(listed) if key.public_key_use in ("sig", None)}
        except (httpx.HTTPError, jwt.PyJWTError, ValueError, KeyError, TypeError) as error:
            logger.warning("The keys at %s could not be fetched: %r", self.url, error)
            self._tried_at = monotonic()
        else:
            self._fetched_at = self._tried_at = monotonic()


@cache
def keys_at(url: str) -> ProviderKeys:
    return ProviderKeys(url)
