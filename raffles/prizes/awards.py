"""Offering prizes, claiming them, and passing them on. Whatever changes one holds the raffle's exclusive lock."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext

from cmb import events
from cmb.durability import outbox
from cmb.errors import ConflictError, GoneError, UnavailableError
from crdt import Unavailable
from raffles import wording
from raffles.draw.order import holders
from raffles.entries import eligibility
from raffles.events import RaffleWon
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.lifecycle.schedule import prize_names
from raffles.models import Award, Entrant, Entry, Raffle, Reason, Removal, State
from raffles.tickets import indexing

# Picks to try for a spot prize. Later rounds matter only when earlier winners hold nearly every ticket.
SPOT_ROUNDS = (1, 100, 10_000)


def offer_prizes(raffle: Raffle) -> None:
    """Offer each prize of a drawn raffle to its holder, removing in public any who cannot win."""
    prizes = prize_names(raffle)
    offered = set(raffle.awards.filter(spot=False).values_list("entrant__pseudonym", flat=True))
    while True:
        removed = raffle.removals.values_list("entrant__pseudonym", flat=True)
        held = holders(raffle.draw.order, len(prizes), removed)
        due = {one: prize for one, prize in zip(held, prizes, strict=True) if one and one not in offered}
        found = {one.pseudonym: one for one in raffle.entrants.filter(pseudonym__in=due).select_related("profile")}
        barred = [(found[one], reason) for one in due if (reason := eligibility.obstacle(found[one]))]
        if not barred:
            _offer(raffle, [(found[one], prize) for one, prize in due.items()], spot=False)
            _announce_unheld(raffle, held, prizes)
            return
        for entrant, reason in barred:
            _record_removal(raffle, entrant, reason, audit.SYSTEM)


def _announce_unheld(raffle: Raffle, held: Sequence[str | None], prizes: Sequence[str]) -> None:
    unheld = Counter(prize for one, prize in zip(held, prizes, strict=True) if not one)
    detail = wording.UNHELD.format(prizes=", ".join(f"{name} ({count})" for name, count in unheld.items()))
    if unheld and not raffle.audit.filter(action="prizes without a winner", detail=detail).exists():
        audit.log(raffle, audit.SYSTEM, "prizes without a winner", detail, public=True)


def _offer(raffle: Raffle, winners: Sequence[tuple[Entrant, str]], *, spot: bool) -> list[Award]:
    claim_by = timezone.now() + timedelta(days=raffle.claim_days)
    made = Award.objects.bulk_create(
        Award(raffle=raffle, entrant=entrant, prize=prize, spot=spot, claim_by=claim_by) for entrant, prize in winners
    )
    events.publish_many(RaffleWon(award.pk, raffle.pk, award.entrant.profile_id) for award in made)
    return made


def _record_removal(raffle: Raffle, entrant: Entrant, reason: str, actor: str, note: str = "") -> None:
    # The record lists removals in order of time, whichever machine's clock dated them.
    latest = raffle.removals.aggregate(at=Max("at"))["at"] or raffle.draw.published_at
    Removal.objects.create(raffle=raffle, entrant=entrant, reason=reason, at=max(latest, timezone.now()))
    entrant.awards.filter(spot=False).update(status=Award.Status.FORFEITED)
    audit.log(raffle, actor, "removed", f"{entrant.pseudonym}: {reason}", entrant=entrant, note=note)


def remove(raffle: Raffle, entrant: Entrant, reason: str, actor: str, note: str = "") -> None:
    """Take someone out of a frozen raffle. A prize of theirs goes to the next alternate."""
    if not Removal.objects.filter(entrant=entrant).exists():
        _record_removal(raffle, entrant, reason, actor, note)
        if raffle.state == State.DRAWN:
            offer_prizes(raffle)


def _forfeit(raffle: Raffle, award: Award, reason: str, actor: str) -> None:
    if award.spot:
        Award.objects.filter(pk=award.pk).update(status=Award.Status.FORFEITED)
        audit.log(raffle, actor, "spot prize forfeited", f"{award.entrant}: {reason}", entrant=award.entrant)
    else:
        remove(raffle, award.entrant, reason, actor)


def withdraw_offers(entrant_id: int) -> None:
    """Take back the unclaimed prizes of someone who can no longer win."""
    offers = Award.objects.filter(entrant=entrant_id, status=Award.Status.OFFERED)
    for pk, raffle_id in list(offers.values_list("pk", "raffle")):
        with transaction.atomic():
            raffle = lock(raffle_id)
            if (award := offers.filter(pk=pk).first()) and (reason := eligibility.obstacle(award.entrant)):
                _forfeit(raffle, award, reason, audit.SYSTEM)


def expire_offers() -> None:
    overdue = Award.objects.filter(status=Award.Status.OFFERED, claim_by__lte=timezone.now())
    for pk, raffle_id in sorted(overdue.values_list("pk", "raffle")):
        with transaction.atomic():
            raffle = lock(raffle_id)
            if award := overdue.filter(pk=pk).first():
                _forfeit(raffle, award, Reason.UNCLAIMED, audit.TIMER)


def is_claimable(award: Award) -> bool:
    return (
        award.status == Award.Status.OFFERED
        and timezone.now() < award.claim_by
        and not eligibility.obstacle(award.entrant)
    )


@transaction.atomic
def claim(won: Sequence[Award], details: str) -> list[Award]:
    """Claim one person's prizes in one raffle, and return those that are theirs. New details replace the old."""
    raffle = lock(won[0].raffle_id)
    for award in won:
        award.refresh_from_db(from_queryset=Award.objects.select_related("entrant__profile"))
        if is_claimable(award):
            award.status, award.claimed_at, award.details = Award.Status.CLAIMED, timezone.now(), details
            award.save()
            audit.log(raffle, "(winner)", "claimed", f"{award.entrant}: {award.prize}", entrant=award.entrant)
        elif award.status == Award.Status.CLAIMED and details and details != award.details:
            award.details = details
            award.save(update_fields=["details"])
            audit.log(raffle, "(winner)", "changed the delivery", f"{award.entrant}: {award}", entrant=award.entrant)
    if claimed := [award for award in won if award.status == Award.Status.CLAIMED]:
        return claimed
    raise GoneError(gettext("This prize can no longer be claimed."), code="prize_forfeited")


@transaction.atomic
def decline(won: Sequence[Award]) -> list[Award]:
    """Give up those of one person's prizes that they have yet to claim, and return all as they then are."""
    raffle = lock(won[0].raffle_id)
    theirs = Award.objects.filter(pk__in=[award.pk for award in won]).order_by("pk")
    if not theirs.exclude(status=Award.Status.CLAIMED):
        raise ConflictError(
            gettext("You have claimed this prize. Ask the organiser to take it back."), code="prize_claimed"
        )
    for award in theirs.filter(status=Award.Status.OFFERED):
        _forfeit(raffle, award, Reason.DECLINED, "(winner)")
    return list(theirs)


def give_spot_prize(raffle_id: int, actor: str, *, prize: str) -> Award:
    """Pick by weight from the store, and confirm in SQL. The winner keeps their tickets for the draw."""
    outbox.catch_up(indexing.SUBSCRIBER)
    raffle = Raffle.objects.get(pk=raffle_id)
    _require_open(raffle)
    for times in SPOT_ROUNDS:
        for member in dict.fromkeys(_picks(raffle, times)):
            with transaction.atomic():
                _require_open(lock(raffle_id))
                if entrant := confirm_pick(raffle, member):
                    audit.log(raffle, actor, "spot prize", f"{entrant}: {prize}", public=True, entrant=entrant)
                    return _offer(raffle, [(entrant, prize)], spot=True)[0]
    raise ConflictError("No entrant was found who can win and has not had a spot prize.")


def _require_open(raffle: Raffle) -> None:
    if raffle.phase != State.OPEN:
        raise ConflictError("Spot prizes are given while a raffle is open.")


def _picks(raffle: Raffle, times: int) -> list[str]:
    try:
        if indexing.totals([raffle]):  # A pick from half of the entries would be unfair.
            return indexing.sets_of(raffle).pick(times)
    except Unavailable:
        pass
    raise UnavailableError("The tickets cannot be counted just now. Try again in a minute.")


def confirm_pick(raffle: Raffle, member: str) -> Entrant | None:
    entrant_id, key, occurrence = member.split(":", 2)
    live = Entry.objects.filter(raffle=raffle, entrant=int(entrant_id), trigger__key=key, occurrence=occurrence)
    entry = live.filter(live=True).select_related("entrant").first()
    if entry is None or eligibility.obstacle(entry.entrant) or entry.entrant.awards.filter(spot=True).exists():
        return None
    return entry.entrant
