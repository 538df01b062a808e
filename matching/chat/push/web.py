"""Web Push (RFC 8030), encrypted for the browser (RFC 8291) and signed with our VAPID key (RFC 8292)."""

import re
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import cast

import http_ece
import httpx
import jwt
import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from matching.chat.push.service import (
    LIFETIME,
    Accepted,
    Dead,
    Delivery,
    Outcome,
    Refused,
    Retry,
    Service,
    retry_after,
    signing_key,
)

# In seconds. A signature may last a day at most, and Apple wants a new one no more than hourly.
SIGNATURE_LASTS = 12 * 3600
RENEW_AFTER = 6 * 3600
AUTH_BYTES = 16
# So narrow that every parser of URLs finds the same host in it.
_ENDPOINT = re.compile(r"(?P<origin>https?://[a-z0-9.-]+(?::[0-9]+)?)/[!-~]*")


class Keys(msgspec.Struct):
    p256dh: str
    auth: str


class Subscription(msgspec.Struct):
    endpoint: str
    keys: Keys


class WebPush(Service):
    variables = {"private_key": "CMB_VAPID_PRIVATE_KEY", "subject": "CMB_VAPID_SUBJECT"}
    _signed_at = 0
    _authorizations: dict[str, str]

    @cached_property
    def public_key(self) -> str:
        """What a browser calls the `applicationServerKey`."""
        key = cast(ec.EllipticCurvePrivateKey, self._key.prepared).public_key()
        return urlsafe_base64_encode(key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))

    def check(self) -> None:
        if not re.fullmatch(r"mailto:[^\s@<>]+@[^\s@<>]+|https://\S+", self.options["subject"]):
            raise ValueError("CMB_VAPID_SUBJECT is neither mailto:you@example.com nor an https URL.")
        jwt.encode({}, self._key)

    def clean_token(self, token: str) -> str:
        try:
            subscription = msgspec.json.decode(token, type=Subscription)
            point, auth = map(urlsafe_base64_decode, (subscription.keys.p256dh, subscription.keys.auth))
            ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
        except ValueError, RecursionError:
            raise ValueError("Send JSON.stringify(subscription), with its endpoint and both keys.") from None
        if len(auth) != AUTH_BYTES:
            raise ValueError(f"A subscription's auth key has {AUTH_BYTES} bytes.")
        self._origin(subscription.endpoint)
        subscription.keys = Keys(urlsafe_base64_encode(point), urlsafe_base64_encode(auth))
        return msgspec.json.encode(subscription).decode()

    def send(self, deliveries: Sequence[Delivery]) -> list[Outcome]:
        if time.time() - self._signed_at >= RENEW_AFTER:
            self._signed_at, self._authorizations = int(time.time()), {}
        replies = self.post_all([self._request(delivery) for delivery in deliveries])
        return [reply if isinstance(reply, Retry) else _outcome(reply) for reply in replies]

    @cached_property
    def _key(self) -> jwt.Key:
        problem = "CMB_VAPID_PRIVATE_KEY is not a P-256 private key in PEM."
        return signing_key(self.options["private_key"], "ES256", problem=problem)

    def _origin(self, endpoint: str) -> str:
        found = _ENDPOINT.fullmatch(endpoint)
        if not found or not any(fnmatchcase(found["origin"], known) for known in self.options["origins"]):
            raise ValueError("The subscription's endpoint is not at a known push service.")
        try:
            httpx.Request("POST", endpoint)
        except httpx.InvalidURL, ValueError:
            raise ValueError("The subscription's endpoint is not a valid URL.") from None
        return found["origin"]

    def _authorization(self, origin: str) -> str:
        if origin not in self._authorizations:
            claims = {"aud": origin, "exp": self._signed_at + SIGNATURE_LASTS, "sub": self.options["subject"]}
            self._authorizations[origin] = f"vapid t={jwt.encode(claims, self._key)}, k={self.public_key}"
        return self._authorizations[origin]

    def _request(self, delivery: Delivery) -> httpx.Request:
        push, subscription = delivery.push, msgspec.json.decode(delivery.token, type=Subscription)
        headers = {
            "authorization": self._authorization(self._origin(subscription.endpoint)),
            "content-encoding": "aes128gcm",
            "content-type": "application/octet-stream",
            "ttl": str(int(LIFETIME.total_seconds())),
            "urgency": "high" if push.is_urgent else "normal",
        }
        content = http_ece.encrypt(
            msgspec.json.encode({"title": push.title, "body": push.body, **push.payload}),
            private_key=ec.generate_private_key(ec.SECP256R1()),
            dh=urlsafe_base64_decode(subscription.keys.p256dh),
            auth_secret=urlsafe_base64_decode(subscription.keys.auth),
        )
        return httpx.Request("POST", subscription.endpoint, headers=headers, content=content)


def _outcome(reply: httpx.Response) -> Outcome:
    if reply.is_success:
        return Accepted()
    if reply.status_code in (404, 410):
        return Dead()
    reason = f"{reply.status_code} from {reply.url.host}"
    if reply.is_server_error or reply.status_code in (406, 429):  # Microsoft throttles with 406.
        return Retry(reason, retry_after(reply))
    return Refused(reason)  # A redirect too: it could lead anywhere.
