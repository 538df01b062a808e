"""E-mail to entrants, and the links by which a winner claims without signing in."""

from contextlib import suppress

from django.conf import settings
from django.core import signing
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext, gettext_noop

from cmb import languages, mail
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
    raise NotFoundError(gettext("This link leads to no prize. Check that you copied all of it."))


def address_of(entrant: Entrant) -> str:
    return entrant.profile.email if entrant.profile else entrant.email


def language_of(entrant: Entrant) -> str:
    return entrant.profile.language if entrant.profile else ""


def _send(entrant: Entrant, subject: str, template: str, language: str = "", **context: object) -> None:
    if address := address_of(entrant):
        raffle = entrant.raffle
        language = languages.in_use(language or language_of(entrant))
        context |= {"raffle": raffle, "entrant": entrant, "page": settings.PUBLIC_URL + raffle.get_absolute_url()}
        context["language_query"] = "" if language == languages.default() else f"?{languages.PARAMETER}={language}"
        with languages.writing_in(language):
            subject, body = gettext(subject), render_to_string(f"raffles/{template}.txt", context)
        mail.send(" ".join(f"{subject}: {raffle.title}".split()), body, address)


def tell_winner(award_id: str) -> None:
    if award := Award.objects.filter(pk=award_id, status=Award.Status.OFFERED).first():
        deadline = award.raffle.local(award.claim_by)
        _send(
            award.entrant, gettext_noop("You have won"), "won", award=award, link=claim_link(award), deadline=deadline
        )


def tell_line(item: str) -> None:
    """The item is an entrant's id, and perhaps the language of the page on which they asked."""
    entrant_id, _, language = item.partition(" ")
    if entrant := Entrant.objects.filter(pk=entrant_id).first():
        _send(entrant, gettext_noop("Your line"), "line", language)


def send_receipt(entrant_id: str) -> None:
    if entrant := Entrant.objects.select_related("raffle__draw", "profile").filter(pk=entrant_id).first():
        source = entrant.raffle.source
        due = entrant.raffle.local(source.at) if isinstance(source, Drand) else ""
        _send(entrant, gettext_noop("Entries have closed"), "receipt", due=due)
