"""Signs and posts a webhook as the Standard Webhooks specification describes."""

import base64
import hmac
import time
from contextlib import suppress
from functools import cache

import httpx
from django.core.checks import CheckMessage, Error

TIMEOUT_SECONDS = 10
SHORTEST_KEY_BYTES = 24


class WebhookError(Exception):
    """The receiver did not take a delivery."""


def post(url: str, secret: str, webhook_id: str, body: bytes) -> bytes:
    """Returns the reply. Call it from a job: it waits, and raises unless the answer is 2xx."""
    now = int(time.time())
    signature = hmac.digest(_key(secret), f"{webhook_id}.{now}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": webhook_id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    response = _client().post(url, content=body, headers=headers)
    if not response.is_success:
        raise WebhookError(f"The receiver answered {response.status_code}.")
    return response.content


def check_secret(url: str, secret: str, *, variable: str, check_id: str) -> list[CheckMessage]:
    with suppress(ValueError):
        if not url or len(_key(secret)) >= SHORTEST_KEY_BYTES:
            return []
    message = f"A webhook needs {variable}: {SHORTEST_KEY_BYTES} random bytes or more, in Base64."
    return [
        Error(message, hint="Make one with `openssl rand -base64 32`, and give it to the receiver too.", id=check_id)
    ]


def _key(secret: str) -> bytes:
    return base64.b64decode(secret.removeprefix("whsec_"), validate=True)


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=TIMEOUT_SECONDS)
