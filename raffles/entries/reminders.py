from datetime import timedelta

from cmb.throttling import Throttle
from raffles import jobs
from raffles.models import Raffle

REMINDERS_BY_RECIPIENT = Throttle("raffle-line", 3, timedelta(days=1), guards_a_secret=True)
REMINDERS_BY_ADDRESS = Throttle("raffle-line-network", 20, timedelta(hours=1), guards_a_secret=True)


def remind_guest(raffle: Raffle, email: str, address: str, language: str = "") -> None:
    """Send a guest their pseudonym. The caller learns nothing of who has entered."""
    email = email.lower()
    REMINDERS_BY_ADDRESS.spend(address)
    REMINDERS_BY_RECIPIENT.spend(email)
    for pk in raffle.entrants.filter(email=email, email__gt="").values_list("pk", flat=True):
        jobs.tell_line.enqueue(f"{pk} {language}".strip())
