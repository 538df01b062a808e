"""E-mail to entrants, and the links by which a winner claims without signing in."""

from contextlib import suppress

from django.conf import settings
from django.core import signing
from django.template.loader import render_to_string
from django.urls import reverse

from cmb import mail
from cmb.errors import NotFoundError
from raffles.draw.sources import Drand
from raffles.models import Award, Entrant


def _signer() -> signing.Signer:
    return signing.Signer(salt="raffle claim", sep=".")


def _subject(award: Award) -> str:
    changes = award.entrant.address_changes
    return f"{award.pk}-{changes}" if changes else str(award.pk)


def claim_link(award: Award) -> str:
    return settings.PUBLIC_URL + reverse("raffles:claim", args=[_signer().sign(_subject(award))])


def award_of_link(token: str) -> Award:
    with suppress(signing.BadSignature, Award.DoesNotExist):
        subject = _signer().unsign(token)
        award = Award.objects.select_related("raffle", "entrant").get(pk=subject.partition("-")[0])
        if subject == _subject(award) and not award.entrant.erased:
            return award
    raise NotFoundError("This link leads to no prize. Check that you copied all of it.")


def address_of(entrant: Entrant) -> str:
    return entrant.profile.email if entrant.profile else entrant.email


def _send(entrant: Entrant, subject: str, template: str, **context: object) -> None:
    if address := address_of(entrant):
        raffle = entrant.raffle
        context |= {"raffle": raffle, "entrant": entrant, "page": settings.PUBLIC_URL + raffle.get_absolute_url()}
        body = render_to_string(f"raffles/{template}.txt", context)
        mail.send(" ".join(f"{subject}: {raffle.title}".split()), body, address)


def tell_winner(award_id: str) -> None:
    if award := Award.objects.filter(pk=award_id, status=Award.Status.OFFERED).first():
        deadline = award.raffle.local(award.claim_by)
        _send(award.entrant, "You have won", "won", award=award, link=claim_link(award), deadline=deadline)


def tell_line(entrant_id: str) -> None:
    if entrant := Entrant.objects.filter(pk=entrant_id).first():
        _send(entrant, "Your line", "line")


def send_receipt(entrant_id: str) -> None:
    if entrant := Entrant.objects.select_related("raffle__draw", "profile").filter(pk=entrant_id).first():
        source = entrant.raffle.source
        due = entrant.raffle.local(source.at) if isinstance(source, Drand) else ""
        _send(entrant, "Entries have closed", "receipt", due=due)
