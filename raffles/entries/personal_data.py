"""A member's raffle identity: exporting it, and cutting it loose from the pseudonym that records keep."""

from datetime import datetime
from typing import Any, TypedDict

from django.db import transaction
from django.db.models import F, Q, QuerySet

from matching.people.ids import erased_id
from matching.people.models import Profile
from raffles.entries import eligibility
from raffles.entries.guests import address_alias
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.models import UNFROZEN, Alias, AuditRow, Entrant
from raffles.prizes import awards


class ExportedEntry(TypedDict):
    action: str
    occurrence: str
    weight: int
    at: datetime
    disqualified: str


class ExportedPrize(TypedDict):
    prize: str
    status: str
    offered_at: datetime
    claimed_at: datetime | None
    details: str


class ExportedRaffle(TypedDict):
    raffle: str
    pseudonym: str
    tickets: int
    referral_code: str
    disqualified: str
    cards: list[str]
    entries: list[ExportedEntry]
    prizes: list[ExportedPrize]


def _entrants(profile_id: int) -> QuerySet[Entrant]:
    """Also where they were loaded as a guest, before they had an account."""
    email = Profile.objects.values_list("email", flat=True).get(pk=profile_id).lower()
    return Entrant.objects.filter(Q(profile=profile_id) | Q(email=email, email__gt="")).order_by("pk")


def export(profile_id: int) -> list[dict[str, Any]]:
    return [
        {
            "raffle": entrant.raffle.slug,
            "pseudonym": entrant.pseudonym,
            "tickets": entrant.tickets,
            "referral_code": entrant.referral_code,
            "disqualified": entrant.disqualified,
            "cards": list(entrant.aliases.exclude(card=None).order_by("card").values_list("name", flat=True)),
            "entries": list(
                entrant.entries.order_by("pk").values(
                    "occurrence", "weight", "at", "disqualified", action=F("trigger__key")
                )
            ),
            "prizes": list(entrant.awards.values("prize", "status", "offered_at", "claimed_at", "details")),
        }
        for entrant in _entrants(profile_id).select_related("raffle")
    ]


def erase(profile_id: int) -> None:
    for entrant in _entrants(profile_id):
        erase_entrant(entrant, audit.SYSTEM)


def forget_former_members() -> None:
    """Once a raffle takes no more entries, nobody needs to be known again."""
    linked = Entrant.objects.filter(former_profile__isnull=False)
    linked.exclude(raffle__state__in=UNFROZEN).update(former_profile=None)


@transaction.atomic
def erase_entrant(entrant: Entrant, actor: str) -> None:
    raffle = lock(entrant.raffle_id)
    entrant = Entrant.objects.get(pk=entrant.pk)
    if entrant.erased:
        return
    _hash_aliases(entrant)
    hashed = erased_id(entrant.bundle) if entrant.bundle else ""
    former = entrant.profile_id if raffle.state in UNFROZEN else None
    Entrant.objects.filter(pk=entrant.pk).update(
        profile=None, former_profile=former, bundle=hashed, email="", referral_code="", erased=True
    )
    entrant = Entrant.objects.get(pk=entrant.pk)
    entrant.awards.update(details="")
    AuditRow.objects.filter(entrant=entrant).update(note="")
    audit.log(raffle, actor, "erased", entrant.pseudonym, entrant=entrant)
    if raffle.state in UNFROZEN:
        eligibility.recount(raffle, entrant)
    awards.withdraw_offers(entrant.pk)


def _hash_aliases(entrant: Entrant) -> None:
    """Ids and the address are kept as hashes, so that no file brings the person back."""
    names = [erased_id(name) for name in entrant.aliases.exclude(card=None).values_list("name", flat=True)]
    names += [address_alias(entrant.email)] if entrant.email else []
    Alias.objects.filter(Q(entrant=entrant) | Q(raffle=entrant.raffle_id, name__in=names)).delete()
    Alias.objects.bulk_create(Alias(raffle_id=entrant.raffle_id, entrant=entrant, name=name) for name in names)
