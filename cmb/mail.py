"""Where e-mail goes when no mail server is set."""

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends import console


class ConsoleBackend(console.EmailBackend):
    """Prints the text as a mail program shows it. Django's prints it encoded, which breaks long links."""

    def write_message(self, message: EmailMessage) -> None:
        head = f"Subject: {message.subject}\nFrom: {message.from_email}\nTo: {', '.join(message.to)}"
        self.stream.write(f"{head}\n\n{message.body}\n{'-' * 79}\n")


def is_printed() -> bool:
    return bool(settings.MAILERS["default"]["BACKEND"] == f"{__name__}.{ConsoleBackend.__name__}")
