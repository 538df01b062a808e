from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, register

from matching.chat.push import signing_key

SHORTEST_KEY_BYTES = 24


@register("cmb")
def check_webhook_secret(**_: Any) -> list[CheckMessage]:
    try:
        if not settings.PUSH_WEBHOOK_URL or len(signing_key()) >= SHORTEST_KEY_BYTES:
            return []
    except ValueError:
        pass
    return [
        Error(
            f"The push webhook needs CMB_PUSH_WEBHOOK_SECRET: {SHORTEST_KEY_BYTES} random bytes or more, in Base64.",
            hint="Make one with `openssl rand -base64 32`, and give it to the gateway too.",
            id="chat.E001",
        )
    ]
