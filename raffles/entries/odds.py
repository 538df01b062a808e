"""What a member sees of their own part in a raffle."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Q, Sum
from django.utils import timezone

from matching.people.models import Profile
from raffles.entries import eligibility
from raffles.models import REQUESTED, Award, Entrant, Kind, Raffle, Removal, State, Trigger
from raffles.tickets import indexing


def entrant_of(raffle: Raffle, profile_id: int) -> Entrant | None:
    return Entrant.objects.filter(raffle=raffle, profile=profile_id).first()


def my_part(raffle: Raffle, profile_id: int) -> dict[str, Any]:
    entrant = entrant_of(raffle, profile_id)
    born, country = Profile.objects.values_list("born", "country").get(pk=profile_id)
    why_not = eligibility.ineligibility(raffle, born, country, timezone.localdate(timezone=raffle.zone))
    totals = indexing.totals([raffle]).get(raffle.pk)
    tickets = entrant.tickets if entrant else 0
    out = (
        entrant.disqualified
        if entrant
        else eligibility.inherited_disqualifications(raffle, [profile_id]).get(profile_id)
    )
    if entrant and raffle.state in (State.CLOSED, State.DRAWN):
        out = Removal.objects.filter(entrant=entrant).values_list("reason", flat=True).first() or out
    # The store may be a moment behind SQL.
    total = max(totals.tickets, tickets) if totals else None
    odds = 0.0 if out or not tickets else tickets / total if total else None
    return {
        "pseudonym": entrant.pseudonym if entrant else None,
        "joined": bool(entrant and entrant.referral_code),
        "eligible": not why_not,
        "not_eligible_because": why_not or None,
        "disqualified": out or None,
        "tickets": tickets,
        "total_tickets": total,
        "odds": None if raffle.state in (State.DRAWN, State.CANCELLED) else odds,
        "triggers": _progress(raffle, entrant, may_enter=raffle.phase == State.OPEN and not (why_not or out)),
        "prizes": list(Award.objects.filter(entrant=entrant).order_by("pk")) if entrant else [],
    }


def _progress(raffle: Raffle, entrant: Entrant | None, *, may_enter: bool) -> list[dict[str, Any]]:
    triggers: Sequence[Trigger] = list(raffle.triggers.all())
    done: dict[int, Any] = {}
    if entrant:
        today = Q(occurrence=timezone.localdate(timezone=raffle.zone).isoformat())
        sums = {"times": Count("pk"), "today": Count("pk", filter=today), "tickets": Sum("weight", filter=Q(live=True))}
        done = {row["trigger"]: row for row in entrant.entries.values("trigger").annotate(**sums)}
    waiting = eligibility.outstanding(triggers, done)

    def is_available(trigger: Trigger) -> bool:
        row = done.get(trigger.pk)
        others = [one for one in waiting if one != trigger]
        return (
            may_enter
            and trigger.kind in REQUESTED
            and not (row and (row["today"] or trigger.kind != Kind.DAILY))
            and (trigger.mandatory or not waiting)
            and eligibility.room(raffle, entrant.earned if entrant else 0, trigger.weight, others) > 0
        )

    return [
        {
            "key": trigger.key,
            "times": done.get(trigger.pk, {}).get("times", 0),
            "tickets": done.get(trigger.pk, {}).get("tickets") or 0,
            "available": is_available(trigger),
        }
        for trigger in triggers
    ]
