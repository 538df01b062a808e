"""E-mail to entrants, and the links by which a winner claims without signing in."""

from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.urls import reverse

from cmb.errors import NotFoundError
from cmb.queue.jobs import job
from cmb.throttling import Throttle
from raffles.models import Award, Entrant, Raffle

REMINDERS_BY_RECIPIENT = Throttle("raffle-line", 3, timedelta(days=1), guards_a_secret=True)
REMINDERS_BY_ADDRESS = Throttle("raffle-line-network", 20, timedelta(hours=1), guards_a_secret=True)


def _signer() -> signing.Signer:
    return signing.Signer(salt="raffle claim", sep=".")


def claim_link(award: Award) -> str:
    return settings.PUBLIC_URL + reverse("raffles:claim", args=[_signer().sign(str(award.pk))])


def award_of_link(token: str) -> Award:
    try:
        return Award.objects.select_related("raffle", "entrant").get(pk=_signer().unsign(token), entrant__erased=False)
    except (signing.BadSignature, Award.DoesNotExist):
        raise NotFoundError("This link leads to no prize. Check that you copied all of it.") from None


def address_of(entrant: Entrant) -> str:
    return entrant.profile.email if entrant.profile else entrant.email


def _send(entrant: Entrant, subject: str, template: str, **context: object) -> None:
    if address := address_of(entrant):
        raffle = entrant.raffle
        context |= {"raffle": raffle, "entrant": entrant, "page": settings.PUBLIC_URL + raffle.get_absolute_url()}
        body = render_to_string(f"raffles/{template}.txt", context)
        send_mail(" ".join(f"{subject}: {raffle.title}".split()), body, None, [address])


@job("raffles.tell_winner", queue="mail", attempts=20)
def tell_winner(award_id: str) -> None:
    if award := Award.objects.filter(pk=award_id, status=Award.Status.OFFERED).first():
        deadline = award.raffle.local(award.claim_by)
        _send(award.entrant, "You have won", "won", award=award, link=claim_link(award), deadline=deadline)


@job("raffles.tell_line", queue="mail")
def tell_line(entrant_id: str) -> None:
    if entrant := Entrant.objects.filter(pk=entrant_id).first():
        _send(entrant, "Your line", "line")


def remind_guest(raffle: Raffle, email: str, address: str) -> None:
    """Send a guest their pseudonym. The caller learns nothing of who has entered."""
    email = email.lower()
    REMINDERS_BY_ADDRESS.spend(address)
    REMINDERS_BY_RECIPIENT.spend(email)
    for pk in raffle.entrants.filter(email=email, email__gt="").values_list("pk", flat=True):
        tell_line.enqueue(str(pk))
