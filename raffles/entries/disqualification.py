"""Staff's rulings on a person or an entry. An empty reason reinstates."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Q

from cmb.errors import ConflictError
from matching.people import identities
from raffles.entries import eligibility
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.models import UNFROZEN, Award, Entrant, Entry, Raffle, Removal, State
from raffles.prizes import awards


def _action(reason: str) -> str:
    return "disqualified" if reason else "reinstated"


@transaction.atomic
def rule_on_person(entrant: Entrant, actor: str, *, reason: str, note: str = "") -> None:
    """The ruling covers whatever they have entered under their other accounts."""
    raffle = lock(entrant.raffle_id)
    entrant = Entrant.objects.get(pk=entrant.pk)
    _rule(raffle, entrant, actor, reason, note)
    if profile_id := entrant.profile_id or entrant.former_profile_id:
        for other in eligibility.entrants_of_person(raffle, profile_id).exclude(disqualified=reason):
            with suppress(ConflictError):  # Already out of the draw.
                _rule(raffle, other, actor, reason, "")


def prizes_at_stake(entrant: Entrant) -> list[Award]:
    """What disqualifying this person would take from them."""
    profile_id = entrant.profile_id or entrant.former_profile_id
    accounts = [entrant, *(eligibility.entrants_of_person(entrant.raffle, profile_id) if profile_id else ())]
    held = Q(status=Award.Status.OFFERED) | Q(status=Award.Status.CLAIMED, spot=False)
    return list(Award.objects.filter(held, entrant__in=accounts).order_by("pk"))


def follow_person(profile_id: int) -> None:
    """Accounts that turn out to be one person's share a disqualification, in raffles that have yet to close."""
    entered = Entrant.objects.filter(profile__in=identities.accounts_of(profile_id), raffle__state__in=UNFROZEN)
    for raffle_id in sorted(set(entered.values_list("raffle", flat=True))):
        with transaction.atomic():
            raffle = lock(raffle_id)
            reason = eligibility.inherited_disqualifications(raffle, [profile_id]).get(profile_id)
            if reason and raffle.state in UNFROZEN:
                for entrant in eligibility.entrants_of_person(raffle, profile_id).filter(disqualified=""):
                    _rule(raffle, entrant, audit.SYSTEM, reason, "")


def _rule(raffle: Raffle, entrant: Entrant, actor: str, reason: str, note: str) -> None:
    if raffle.state == State.CANCELLED:
        raise ConflictError("This raffle was cancelled.")
    if raffle.state in UNFROZEN:
        entrant.disqualified = reason
        entrant.save(update_fields=["disqualified"])
        eligibility.recount(raffle, entrant)
        audit.log(raffle, actor, _action(reason), f"{entrant} {reason}".strip(), entrant=entrant, note=note)
    elif not reason:
        raise ConflictError("Nobody can be reinstated after the close: that would change a published result.")
    elif not entrant.tickets or Removal.objects.filter(entrant=entrant).exists():
        raise ConflictError("This person is already out of the draw.")
    else:
        entrant.disqualified = reason
        entrant.save(update_fields=["disqualified"])
        awards.remove(raffle, entrant, reason, actor, note)
    if reason:
        entrant.awards.filter(status=Award.Status.OFFERED).update(status=Award.Status.FORFEITED)


@transaction.atomic
def rule_on_entry(entry: Entry, actor: str, *, reason: str, note: str = "") -> None:
    raffle = lock(entry.raffle_id)
    if raffle.state not in UNFROZEN:
        raise ConflictError("The entries are frozen. After the close, only a person can be disqualified.")
    Entry.objects.filter(pk=entry.pk).update(disqualified=reason)
    entrant = Entrant.objects.get(pk=entry.entrant_id)
    eligibility.recount(raffle, entrant)
    detail = f"Entry {entry.pk} of {entrant} {reason}".strip()
    audit.log(raffle, actor, f"entry {_action(reason)}", detail, entrant=entrant, note=note)
