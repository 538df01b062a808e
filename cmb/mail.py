"""Sending e-mail from a job, and where it goes when no mail server is set."""

import logging
import re
from smtplib import SMTPException, SMTPRecipientsRefused, SMTPResponseException

from django.conf import settings
from django.core.mail import EmailMessage, send_mail
from django.core.mail.backends import console

logger = logging.getLogger(__name__)

# The enhanced status codes (RFC 3463, RFC 7505) that blame the recipient's address. 5.1.7 and 5.1.8 blame the sender's.
_NO_SUCH_MAILBOX = re.compile(r"5\.(1\.(1|2|3|6|10)|2\.1)\b")


def send(subject: str, body: str, address: str) -> None:
    """Every refusal is logged. All but that of a mistyped address raise, so that the job is retried."""
    try:
        send_mail(subject, body, None, [address])
    except SMTPRecipientsRefused as refusal:
        code, reply = next(iter(refusal.recipients.values()))
        text = _without_addresses(reply, address)
        if not _NO_SUCH_MAILBOX.match(text):
            raise _logged(code, text) from None
        logger.warning("An e-mail was dropped, as its address does not exist: %s %s", code, text)
    except SMTPResponseException as refusal:
        raise _logged(refusal.smtp_code, _without_addresses(refusal.smtp_error, address)) from None


def _logged(code: int, text: str) -> SMTPException:
    message = f"The mail server refused an e-mail: {code} {text}"
    logger.error("%s", message)
    return SMTPException(message)


def _without_addresses(reply: bytes | str, address: str) -> str:
    """No address may reach a log or a dead letter, which outlive erasure. Some servers quote just its first part."""
    words = (reply.decode(errors="replace") if isinstance(reply, bytes) else reply).split()
    name = address.partition("@")[0].lower()
    return " ".join("…" if "@" in word or word.lower().strip("<>\"'.,:;") == name else word for word in words)[:300]


class ConsoleBackend(console.EmailBackend):
    """Prints the text as a mail program shows it. Django's prints it encoded, which breaks long links."""

    def write_message(self, message: EmailMessage) -> None:
        head = f"Subject: {message.subject}\nFrom: {message.from_email}\nTo: {', '.join(message.to)}"
        self.stream.write(f"{head}\n\n{message.body}\n{'-' * 79}\n")


def is_printed() -> bool:
    return bool(settings.MAILERS["default"]["BACKEND"] == f"{__name__}.{ConsoleBackend.__name__}")
