from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, register

from cmb.webhooks.sending import check_secret
from matching.chat.push import services


@register("cmb")
def check_webhook_secret(**_: Any) -> list[CheckMessage]:
    url, secret = settings.PUSH_WEBHOOK_URL, settings.PUSH_WEBHOOK_SECRET
    return check_secret(url, secret, variable="CMB_PUSH_WEBHOOK_SECRET", check_id="chat.E001")


@register("cmb")
def check_push_credentials(**_: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = []
    hint = "docs/push.md says where each credential comes from."
    for name, service in services.configured().items():
        if missing := [variable for option, variable in service.variables.items() if not service.options[option]]:
            found.append(Error(f"Pushes to {name} also need {' and '.join(missing)}.", hint=hint, id="chat.E002"))
            continue
        try:
            service.check()
        except ValueError as error:
            found.append(Error(str(error), hint=hint, id="chat.E003"))
    return found
