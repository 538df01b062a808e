from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, register

from cmb.webhooks.sending import check_secret


@register("cmb")
def check_webhook_secret(**_: Any) -> list[CheckMessage]:
    url, secret = settings.PUSH_WEBHOOK_URL, settings.PUSH_WEBHOOK_SECRET
    return check_secret(url, secret, variable="CMB_PUSH_WEBHOOK_SECRET", check_id="chat.E001")
