"""A member's raffle identity: exporting it, and cutting it loose from the pseudonym that records keep."""

from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet

from matching.people.ids import erased_id
from matching.people.models import Profile
from raffles.entries import eligibility
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.models import UNFROZEN, AuditRow, Entrant
from raffles.prizes import awards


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
    # Kept as a hash, so that an old file does not bring a guest back.
    hashed = erased_id(entrant.bundle) if entrant.bundle else ""
    identified = Entrant.objects.filter(pk=entrant.pk, erased=False)
    former = entrant.profile_id if raffle.state in UNFROZEN else None
    if not identified.update(
        profile=None, former_profile=former, bundle=hashed, email="", referral_code="", erased=True
    ):
        return
    entrant = Entrant.objects.get(pk=entrant.pk)
    entrant.awards.update(details="")
    AuditRow.objects.filter(entrant=entrant).update(note="")
    audit.log(raffle, actor, "erased", entrant.pseudonym, entrant=entrant)
    if raffle.state in UNFROZEN:
        eligibility.recount(raffle, entrant)
    awards.withdraw_offers(entrant.pk)
