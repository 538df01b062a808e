"""Sending a text message. An app adds a sender to SENDERS, and CMB_SMS_SENDER names the one in use."""

import logging
from collections.abc import Callable
from contextlib import suppress

import httpx
from django.conf import settings

from cmb.hooks import Registry

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10

# Each takes a number in E.164 and a text. It runs in a job, which is retried if it raises.
SENDERS: Registry[Callable[[str, str], None]] = Registry("senders of text messages")


class SendingError(Exception):
    """It must not quote the number: logs and dead letters outlive erasure."""


def send(number: str, text: str) -> None:
    SENDERS[settings.SMS_SENDER](number, text)


def describe_reach() -> str:
    if settings.SMS_SENDER == "console":
        return "No sender is set up, so codes go to the server's log and reach nobody."
    return f"Codes go only to numbers of {', '.join(settings.SMS_COUNTRIES)}, up to {settings.SMS_PER_DAY:,} a day."


@SENDERS.register("console")
def print_message(number: str, text: str) -> None:
    print(f"SMS to {number}: {text}", flush=True)


@SENDERS.register("twilio")
def send_through_twilio(number: str, text: str) -> None:
    twilio = settings.TWILIO
    origin = "MessagingServiceSid" if twilio["from"].startswith("MG") and len(twilio["from"]) == 34 else "From"
    response = httpx.post(
        f"{twilio['url']}/2010-04-01/Accounts/{twilio['account_sid']}/Messages.json",
        auth=(twilio["account_sid"], twilio["auth_token"]),
        data={"To": number, origin: twilio["from"], "Body": text},
        timeout=TIMEOUT_SECONDS,
    )
    if response.is_success:
        return
    error = "no error code"
    with suppress(ValueError, KeyError, TypeError):
        error = f"error {int(response.json()['code'])}"  # Its message would quote the number.
    problem = f"Twilio refused a text message: {response.status_code}, {error}."
    if response.status_code != httpx.codes.BAD_REQUEST:
        raise SendingError(problem)
    logger.error("%s", problem)  # Such as a landline, or someone who has opted out. A retry would fare no better.
