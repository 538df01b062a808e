from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, register

from matching.verification.sms import SENDERS


@register("cmb")
def check_sender(**_: Any) -> list[CheckMessage]:
    if settings.SMS_SENDER not in SENDERS:
        message = f"CMB_SMS_SENDER names {settings.SMS_SENDER!r}, which is no sender."
        return [Error(message, hint=f"The senders are {', '.join(SENDERS)}.", id="verification.E001")]
    if settings.SMS_SENDER == "twilio" and not all(settings.TWILIO.values()):
        hint = "Set CMB_TWILIO_ACCOUNT_SID, CMB_TWILIO_AUTH_TOKEN and CMB_TWILIO_FROM."
        return [Error("Twilio's credentials are incomplete.", hint=hint, id="verification.E002")]
    return []
