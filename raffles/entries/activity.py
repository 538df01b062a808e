"""What happens elsewhere in the app and bears on raffles."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cmb.sql import Statement, timestamp
from matching.decisions.models import Match
from matching.people.models import PRESENT
from raffles.entries import earning, eligibility
from raffles.lifecycle.locks import lock
from raffles.models import RUNNING, UNFROZEN, Entrant, Kind, Trigger
from raffles.prizes import awards

# Every match and every change of a profile asks these, and nearly always finds nothing.
_open = Statement(
    "SELECT t.id FROM raffles_trigger t JOIN raffles_raffle r ON r.id = t.raffle_id"
    " WHERE t.kind = :kind AND r.state IN TEXTS(:states) AND r.opens_at <= :now AND r.closes_at > :now"
)
_entrants = Statement("SELECT id FROM raffles_entrant WHERE profile_id IN INTEGERS(:profiles)")


def _open_triggers(kind: Kind) -> list[Trigger]:
    found = _open.rows(kind=kind.value, states=[state.value for state in RUNNING], now=timestamp(timezone.now()))
    return list(Trigger.objects.filter(pk__in=[pk for (pk,) in found]).select_related("raffle")) if found else []


def matches_made(match_ids: list[int]) -> None:
    for trigger in _open_triggers(Kind.FIRST_MATCH):
        made = Match.objects.filter(pk__in=match_ids, created_at__gte=trigger.raffle.opens_at)
        for pair in made.values_list("low", "high"):
            for profile_id in pair:
                earning.credit(trigger, profile_id)


def profiles_changed(profile_ids: list[int]) -> None:
    if triggers := _open_triggers(Kind.PROFILE_COMPLETED):
        for profile_id in filter(earning.has_complete_profile, profile_ids):
            for trigger in triggers:
                earning.credit(trigger, profile_id)
    if entrants := [pk for (pk,) in _entrants.rows(profiles=profile_ids)]:
        follow_bans(Entrant.objects.filter(pk__in=entrants))


def follow_bans(entrants: QuerySet[Entrant]) -> None:
    """Take banned members' tickets and unclaimed prizes away, and give tickets back once a ban is lifted."""
    rows = entrants.values_list("pk", "raffle", "raffle__state", "counts", "profile__status")
    for pk, raffle_id, state, counts, status in list(rows):
        present = status in PRESENT
        if state in UNFROZEN and counts != present:
            with transaction.atomic():
                raffle = lock(raffle_id, shared=True)
                if raffle.state in UNFROZEN:
                    eligibility.recount(raffle, Entrant.objects.select_for_update(no_key=True).get(pk=pk))
        if not present:
            awards.withdraw_offers(pk)
