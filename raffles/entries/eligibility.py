"""Whose entries count. Callers hold the raffle's lock, and the entrant's unless the raffle's is exclusive."""

from collections.abc import Collection, Iterable
from datetime import date

from django.db.models import F, Q, QuerySet, Value
from django.db.models.functions import Greatest

from cmb.sql import Statement
from matching.people import identities
from matching.people.models import PRESENT, Profile, Status
from matching.people.preferences import age, day_number
from matching.people.services import owners_of
from raffles.models import Entrant, Raffle, Reason, Trigger
from raffles.tickets import indexing

_guests_with_accounts = Statement("""
    SELECT (SELECT min(id) FROM raffles_entrant WHERE email = p.email AND email > '' AND +raffle_id = :raffle), p.id
    FROM people_profile p WHERE p.id IN INTEGERS(:ids)
        AND (SELECT 1 FROM raffles_entrant WHERE profile_id = p.id AND raffle_id = :raffle) IS NULL""")


def ineligibility(raffle: Raffle, born: int, country: str, today: date) -> str:
    """Why a member may not enter, or nothing."""
    years = age(born, day_number(today))
    if years < raffle.min_age:
        return f"This raffle is for people aged {raffle.min_age} or more."
    if raffle.max_age and years > raffle.max_age:
        return f"This raffle is for people aged up to {raffle.max_age}."
    if raffle.countries and country not in raffle.countries.split():
        return f"This raffle is for people whose profile's country is one of: {raffle.countries}."
    return ""


def entrants_of_person(raffle: Raffle, profile_id: int) -> QuerySet[Entrant]:
    """In this raffle, under any of their accounts, deleted ones too."""
    accounts = identities.accounts_of(profile_id)
    # Picked by raffle here, since SQLite would otherwise read all of the raffle's entrants.
    rows = Entrant.objects.filter(Q(profile__in=accounts) | Q(former_profile__in=accounts)).values_list("pk", "raffle")
    return Entrant.objects.filter(pk__in=[pk for pk, raffle_id in rows if raffle_id == raffle.pk]).order_by("pk")


def inherited_disqualifications(raffle: Raffle, profile_ids: Collection[int]) -> dict[int, str]:
    """The reason, for each of these members who has other accounts and is disqualified under any."""
    return {
        profile_id: entrant.disqualified
        for profile_id in identities.with_other_accounts(profile_ids)
        for entrant in entrants_of_person(raffle, profile_id).exclude(disqualified="")
    }


def obstacle(entrant: Entrant) -> str:
    """The reason for which this person cannot win, or nothing."""
    if entrant.disqualified:
        return entrant.disqualified
    if entrant.erased:
        return Reason.WITHDRAWN
    if entrant.profile and entrant.profile.status not in PRESENT:
        return Reason.BANNED if entrant.profile.status == Status.BANNED else Reason.WITHDRAWN
    accounts = owners_of([entrant.email]) if entrant.email else {}  # A guest may have signed up later.
    if accounts and Profile.objects.filter(pk__in=accounts.values(), status=Status.BANNED).exists():
        return Reason.BANNED
    return ""


def room(raffle: Raffle, earned: int, weight: int, outstanding: Iterable[Trigger]) -> int:
    """How much of a weight fits under the cap, leaving space for the mandatory triggers that are still to do."""
    if raffle.cap is None:
        return weight
    return max(0, min(weight, raffle.cap - earned - sum(trigger.weight for trigger in outstanding)))


def outstanding(triggers: Iterable[Trigger], done: Collection[int]) -> list[Trigger]:
    return [trigger for trigger in triggers if trigger.mandatory and trigger.pk not in done]


def adopt_guests(raffle: Raffle, profile_ids: Collection[int]) -> None:
    """A guest who has since signed up under the same address stays one person, with one chance of a prize."""
    for entrant_id, profile_id in _guests_with_accounts.rows(raffle=raffle.pk, ids=list(profile_ids)):
        if entrant_id:
            adopt(raffle, entrant_id, profile_id)


def adopt(raffle: Raffle, entrant_id: int, profile_id: int) -> None:
    if Entrant.objects.filter(pk=entrant_id, profile=None, erased=False).update(profile=profile_id, email=""):
        if reason := inherited_disqualifications(raffle, [profile_id]).get(profile_id):
            Entrant.objects.filter(pk=entrant_id).update(disqualified=reason)
        recount(raffle, Entrant.objects.get(pk=entrant_id))


def recount(raffle: Raffle, entrant: Entrant) -> None:
    """Work out again which of one person's entries are live, and pass the changes on to the store."""
    entries = list(entrant.entries.all())
    done = {entry.trigger_id for entry in entries if not entry.disqualified}
    # A guest has no app in which to do what is mandatory.
    waiting = entrant.profile_id and outstanding(raffle.triggers.all(), done)
    entrant.counts = not waiting and not obstacle(entrant)
    live = {entry.pk for entry in entries if entrant.counts and not entry.disqualified}
    entrant.earned = sum(entry.weight for entry in entries)
    entrant.tickets = sum(entry.weight for entry in entries if entry.pk in live)
    entrant.save(update_fields=["counts", "earned", "tickets"])
    if changed := [entry.pk for entry in entries if entry.live != (entry.pk in live)]:
        version = Greatest(F("version") + 1, Value(indexing.new_version()))
        entrant.entries.filter(pk__in=changed).update(live=~F("live"), version=version)
        indexing.publish(raffle, [(pk, pk) for pk in changed])
