"""Keeps the set store in step with the entries in SQL, and reads totals from it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import Sum
from redis import RedisError

from cmb import clock, events
from cmb.durability import outbox, repair
from cmb.sql import Statement
from crdt import Unavailable, get_store
from raffles.events import EntriesChanged
from raffles.models import UNFROZEN, Draw, Raffle, State
from raffles.tickets.sets import TicketSets, Totals

INDEX = "raffle tickets"
# It keeps the sets in step. Whoever reads them may wait for it.
SUBSCRIBER = "raffles.index_entries"
PAGE = 10_000
LAST_ID = 2**63 - 1

_raffles = Statement("SELECT id, state, CAST(weights AS text) FROM raffles_raffle WHERE id IN INTEGERS(:ids)")
_entries = Statement(f"""
    SELECT e.entrant_id || ':' || (SELECT key FROM raffles_trigger WHERE id = e.trigger_id) || ':' || e.occurrence,
        e.weight, e.version, e.live, e.id
    FROM raffles_entry e WHERE e.raffle_id = :raffle AND e.id BETWEEN :first AND :last ORDER BY e.id LIMIT {PAGE}""")


def new_version() -> int:
    return clock.microseconds()


def sets_of(raffle: Raffle) -> TicketSets:
    return TicketSets(get_store(), raffle.pk, raffle.weights)


def publish(raffle: Raffle, ranges: Iterable[tuple[int, int]]) -> None:
    events.publish_many(EntriesChanged(raffle.pk, first, last) for first, last in ranges)


def index(changes: Iterable[EntriesChanged]) -> None:
    ranges = defaultdict(list)
    for change in changes:
        ranges[change.raffle].append((change.first, change.last))
    for pk, state, weights in _raffles.rows(ids=list(ranges)):
        raffle = Raffle.from_db(DEFAULT_DB_ALIAS, ["id", "weights"], [pk, json.loads(weights)])
        for first, last in ranges[pk] if state in UNFROZEN else ():
            _copy(raffle, first, last)


def _copy(raffle: Raffle, first: int, last: int) -> None:
    while first <= last and (rows := _entries.rows(raffle=raffle.pk, first=first, last=last)):
        _note_weights(raffle, {row[1] for row in rows})
        sets_of(raffle).write(row[:4] for row in rows)
        first = rows[-1][4] + 1


def _note_weights(raffle: Raffle, weights: set[int]) -> None:
    if not weights.issubset(raffle.weights):
        with transaction.atomic():
            row = Raffle.objects.filter(pk=raffle.pk)
            known = row.select_for_update(no_key=True).values_list("weights", flat=True).get()
            raffle.weights = sorted(weights.union(known))
            row.update(weights=raffle.weights)


def rebuild(raffle_id: int) -> None:
    """Make the raffle's sets agree with SQL, whatever they held. A frozen raffle needs none."""
    row = Raffle.objects.filter(pk=raffle_id)
    row.update(indexed=False)
    if raffle := row.first():
        sets_of(raffle).drop()
        if raffle.state in UNFROZEN:
            _copy(raffle, 0, LAST_ID)
            row.update(indexed=True)


def has_drifted(raffle: Raffle) -> bool:
    """Whether the store has lost or gained tickets, as a farm apart from the main Redis can do unnoticed."""

    def in_sql() -> int:
        return raffle.entrants.aggregate(tickets=Sum("tickets"))["tickets"] or 0

    # Entries keep arriving, so the store is judged against SQL both before and after it is read.
    before = in_sql()
    outbox.catch_up(SUBSCRIBER)
    raffle.refresh_from_db(fields=["weights", "indexed"])
    stored, after = sets_of(raffle).totals().tickets, in_sql()
    return not raffle.indexed or not min(before, after) <= stored <= max(before, after)


def totals(raffles: Sequence[Raffle]) -> dict[int, Totals]:
    """By raffle id. A raffle whose totals are not known just now is left out, and never shown as empty."""
    found: dict[int, Totals] = {}
    if frozen := [raffle.pk for raffle in raffles if raffle.state in (State.CLOSED, State.DRAWN)]:
        rows: Iterable[Any] = Draw.objects.filter(pk__in=frozen).values_list("pk", "entries", "tickets")
        found |= {pk: Totals(entries, tickets) for pk, entries, tickets in rows}
    live = [raffle for raffle in raffles if raffle.state in UNFROZEN and raffle.indexed]
    with suppress(Unavailable, RedisError):
        if live and repair.is_consistent(INDEX):
            found |= {raffle.pk: sets_of(raffle).totals() for raffle in live}
    return found
