import fnmatch
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, register

from cmb.webhooks.payloads import WEBHOOKS
from cmb.webhooks.sending import check_secret


@register("cmb")
def check_event_webhook(**_: Any) -> list[CheckMessage]:
    url, secret = settings.EVENT_WEBHOOK_URL, settings.EVENT_WEBHOOK_SECRET
    found = check_secret(url, secret, variable="CMB_EVENT_WEBHOOK_SECRET", check_id="webhooks.E001")
    for pattern in settings.EVENT_WEBHOOK_TYPES:
        if not fnmatch.filter(WEBHOOKS, pattern):
            message = f"CMB_EVENT_WEBHOOK_TYPES lists {pattern!r}, which matches no event."
            found.append(Error(message, hint=f"Choose from {', '.join(sorted(WEBHOOKS))}.", id="webhooks.E002"))
    return found
