"""Stores checked entries, a few people to a transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Max
from django.template.defaultfilters import pluralize
from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.batch.engine import literal
from cmb.batch.problems import BadFile
from cmb.sql import Statement, insert_many, timestamp
from raffles.entries import eligibility, guests
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.loading.checking import new_triggers, require_unfrozen
from raffles.loading.owners import MOST_LINES_NAMED, note_lines
from raffles.models import UNFROZEN, Alias, Entrant, Entry, Kind, Raffle, Trigger, new_pseudonym
from raffles.tickets import indexing

# Unary plus keeps SQLite off the index by raffle, which would read all its entrants.
_ENTRANTS = (
    "SELECT {key}, id, earned, tickets, counts, bundle, email FROM raffles_entrant WHERE +raffle_id = :raffle AND "
)
_by_profile = Statement(_ENTRANTS.format(key="profile_id") + "profile_id IN INTEGERS(:keys) AND profile_id IS NOT NULL")
_by_bundle = Statement(_ENTRANTS.format(key="bundle") + "bundle IN TEXTS(:keys) AND bundle > ''")
_by_address = Statement(_ENTRANTS.format(key="email") + "email IN TEXTS(:keys) AND email > ''")
_by_pseudonym = Statement(
    "SELECT pseudonym, id FROM raffles_entrant WHERE raffle_id = :raffle AND pseudonym IN TEXTS(:keys)"
)
_held = Statement(
    "SELECT entrant_id, trigger_id, occurrence, weight, id FROM raffles_entry WHERE entrant_id IN INTEGERS(:ids)"
)
_cards = Statement("SELECT entrant_id, name, card FROM raffles_alias WHERE entrant_id IN INTEGERS(:ids) AND card > 0")
_add_tickets = Statement("UPDATE raffles_entrant SET earned = :earned, tickets = :tickets WHERE id = :id")


class _Row(NamedTuple):
    profile: int | None
    person: str
    email: str | None
    trigger: str
    occurrence: str
    weight: int
    at: str
    bundle: str
    by_id: bool
    guest: int | None
    line: int


@dataclass(slots=True)
class _Person:
    profile: int | None
    bundle: str
    email: str | None
    rows: list[_Row] = field(default_factory=list)
    id: int = 0
    earned: int = 0
    tickets: int = 0
    counts: bool = True
    disqualified: str = ""
    #: The number of each card besides the one that they go by.
    cards: dict[str, int] = field(default_factory=dict)


@dataclass
class _Outcomes:
    counts: Counter[str]
    lines: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def count(self, outcome: str, times: int = 1) -> None:
        if times:
            self.counts[outcome] += times

    def remark(self, outcome: str, row: _Row) -> None:
        self.count(outcome)
        if len(self.lines[outcome]) < MOST_LINES_NAMED:
            self.lines[outcome].append(row.line)


def write(batch: Batch, raffle: Raffle, actor: str, source: str, *, rehearse: bool = False) -> None:
    """A rehearsal is the load itself with each transaction rolled back, so that its counts are the load's."""
    triggers, outcomes = new_triggers(batch), _Outcomes(batch.counts)
    if not rehearse:
        with transaction.atomic():
            raffle = _prepare(raffle, triggers, actor)
            require_unfrozen(raffle)
            audit.log(raffle, actor, "loaded entries", f"{len(batch):,} row{pluralize(len(batch))} of {source}")
    now = literal(timestamp(timezone.now()))
    query = f"""SELECT pk, person, email, trigger, coalesce(occurrence, ''), weight, coalesce(sql_time("at"), {now}),
        bundle, by_id, guest, _line FROM rows ORDER BY pk, person, "at", _line"""
    for people in _whole_people(batch.chunks(query, 2000)):
        with batch.transaction():
            locked = _prepare(raffle, triggers if rehearse else [], actor)
            if locked.phase not in UNFROZEN:
                raise BadFile(f"The raffle was {locked.phase} after {batch.counts['entered']:,} rows had been entered.")
            _write_people(locked, people, actor, outcomes)
            if rehearse:
                transaction.set_rollback(True)
    for outcome, lines in outcomes.lines.items():
        note_lines(batch, outcome, lines, batch.counts[outcome])


def _prepare(raffle: Raffle, triggers: Sequence[tuple[str, int]], actor: str) -> Raffle:
    """Lock the raffle and add the file's new triggers. A draft that has yet to be saved has the id 0."""
    if not raffle.pk:
        raffle = copy(raffle)
        raffle.pk = None
        raffle.save()
        audit.log(raffle, actor, "created")
    raffle = lock(raffle.pk)
    for key, weight in triggers:
        raffle.triggers.get_or_create(key=key, defaults={"label": key, "kind": Kind.LOADED, "weight": weight})
    return raffle


def _adopt_former_guests(raffle: Raffle, people: Sequence[_Person], outcomes: _Outcomes) -> None:
    """A file that was loaded before its people's profiles, and again after, must not enter them twice."""
    for person in people:
        if not person.profile:
            continue
        for guest in sorted({row.guest for row in person.rows if row.guest}):
            if not (own := _by_profile.rows(raffle=raffle.pk, keys=[person.profile])):
                eligibility.adopt(raffle, guest, person.profile)
                outcomes.count("guests who are now members")
            elif own[0][1] != guest:
                for row in person.rows:
                    if row.guest == guest:
                        outcomes.remark("skipped: in the raffle both as a guest and as a member", row)
                person.rows = [row for row in person.rows if row.guest != guest]


def _whole_people(chunks: Iterator[list[tuple[Any, ...]]]) -> Iterator[list[_Person]]:
    """Each person's rows go into one transaction, so that a killed load leaves nobody half entered."""
    people: list[_Person] = []
    for chunk in chunks:
        for row in chunk:
            if not people or people[-1].bundle != row[1] or people[-1].profile != row[0]:
                people.append(_Person(*row[:3]))
            people[-1].rows.append(_Row(*row))
        if len(people) > 1:
            yield people[:-1]
            people = people[-1:]
    if people:
        yield people


def _write_people(raffle: Raffle, people: Sequence[_Person], actor: str, outcomes: _Outcomes) -> None:
    triggers = {trigger.key: trigger for trigger in raffle.triggers.all()}
    mandatory = [trigger for trigger in triggers.values() if trigger.mandatory]
    _adopt_former_guests(raffle, people, outcomes)
    _find_entrants(raffle, people, actor, outcomes)
    new_cards = _number_cards(people)
    held: dict[int, dict[tuple[int, str], int]] = defaultdict(dict)
    unnumbered: dict[int, set[tuple[int, str]]] = defaultdict(set)
    for entrant_id, trigger_id, occurrence, weight, pk in _held.rows(ids=[one.id for one in people if one.id]):
        held[entrant_id][trigger_id, occurrence] = weight
        if pk <= raffle.last_unnumbered_entry:
            unnumbered[entrant_id].add((trigger_id, occurrence))

    newcomers = [one.profile for one in people if one.profile and not one.id]
    inherited = eligibility.inherited_disqualifications(raffle, newcomers)
    additions = []
    for person in people:
        known = held[person.id] if person.id else {}
        rules = mandatory if person.profile else []
        rows = _occurrences(person, triggers, known, unnumbered.get(person.id, set()))
        if fitting := _fit(raffle, person, rows, known, triggers, rules, outcomes):
            if not person.id:
                person.disqualified = inherited.get(person.profile or 0, "")
                person.counts = not (person.disqualified or eligibility.outstanding(rules, {one for one, _ in known}))
            if person.counts:
                person.tickets += sum(entry[2] for entry in fitting)
            if person.id:
                _add_tickets.rows(id=person.id, earned=person.earned, tickets=person.tickets)
            additions.append((person, fitting))
    to_recount = [person.id for person, _ in additions if person.id and not person.counts]
    _create_entrants(raffle, [person for person, _ in additions if not person.id])
    aliases = [(raffle.pk, one.id, name, one.cards[name]) for one, name in new_cards if one.id]
    insert_many(Alias, ["raffle_id", "entrant_id", "name", "card"], aliases, "ON CONFLICT DO NOTHING")

    first, version = _last_entry_id() + 1, indexing.new_version()
    entered = insert_many(
        Entry,
        ["raffle_id", "entrant_id", "live", "version", "trigger_id", "occurrence", "weight", "at"],
        [(raffle.pk, one.id, one.counts, version, *entry) for one, entries in additions for entry in entries],
    )
    outcomes.count("entered", entered)
    outcomes.count("tickets added", sum(entry[2] for _, entries in additions for entry in entries))
    if additions:
        indexing.publish(raffle, [(first, _last_entry_id())])
    for entrant in Entrant.objects.filter(pk__in=to_recount):
        eligibility.recount(raffle, entrant)
    waiting = Entrant.objects.filter(pk__in=[one.id for one, _ in additions if not one.counts], counts=False).count()
    outcomes.count("people who do not count yet: disqualified, or lacking a mandatory trigger", waiting)


def _number_cards(people: Sequence[_Person]) -> list[tuple[_Person, str]]:
    """Number each person's further ids, and return those that are new."""
    entered = {one.id: one for one in people if one.id}
    for entrant_id, name, card in _cards.rows(ids=list(entered)):
        entered[entrant_id].cards[name] = card
    new = []
    for person in people:
        for row in person.rows:
            if not row.by_id and row.bundle != person.bundle and row.bundle not in person.cards:
                person.cards[row.bundle] = len(person.cards) + 1
                new.append((person, row.bundle))
    return new


def _occurrences(
    person: _Person, triggers: dict[str, Trigger], known: dict[tuple[int, str], int], unnumbered: set[tuple[int, str]]
) -> Iterator[tuple[_Row, str]]:
    """Each row with its entry's occurrence. For a trigger that only files give, each card is an entry."""
    if unnumbered:
        own = {(triggers[row.trigger].id, row.occurrence) for row in person.rows if row.bundle not in person.cards}
        unnumbered = unnumbered - own
    for row in person.rows:
        trigger = triggers[row.trigger]
        if row.occurrence or row.bundle not in person.cards or trigger.kind != Kind.LOADED:
            yield row, row.occurrence
            continue
        numbered, plain = f"extra card {person.cards[row.bundle]}", (trigger.id, "")
        # An entry that does not say its card is taken for the first card of its weight.
        if plain in unnumbered and known[plain] == row.weight and (trigger.id, numbered) not in known:
            unnumbered.remove(plain)
            yield row, ""
        else:
            yield row, numbered


def _fit(
    raffle: Raffle,
    person: _Person,
    rows: Iterator[tuple[_Row, str]],
    known: dict[tuple[int, str], int],
    triggers: dict[str, Trigger],
    mandatory: Sequence[Trigger],
    outcomes: _Outcomes,
) -> list[tuple[int, str, int, str]]:
    """A person's new entries, earliest first, as far as the cap lets them in."""
    fitting, in_this_file = [], set()
    for row, occurrence in rows:
        trigger_id, weight = triggers[row.trigger].id, row.weight
        if (trigger_id, occurrence) in known:
            if (trigger_id, occurrence) in in_this_file:
                outcomes.remark("skipped: the same person earns it under another id", row)
            elif known[trigger_id, occurrence] == weight:
                outcomes.count("already entered")
            else:
                outcomes.remark("already entered with another weight, which is kept", row)
            in_this_file.add((trigger_id, occurrence))
            continue
        if raffle.cap is not None:
            waiting = eligibility.outstanding(
                mandatory, {trigger_id, *(done for done, _ in known)} if mandatory else ()
            )
            allowed = eligibility.room(raffle, person.earned, weight, waiting)
            if not allowed:
                outcomes.remark("skipped: over the cap", row)
                continue
            if allowed < weight:
                outcomes.remark("cut down to the cap", row)
            weight = allowed
        known[trigger_id, occurrence] = weight
        in_this_file.add((trigger_id, occurrence))
        person.earned += weight
        fitting.append((trigger_id, occurrence, weight, row.at))
    return fitting


def _find_entrants(raffle: Raffle, people: Sequence[_Person], actor: str, outcomes: _Outcomes) -> None:
    def match(statement: Statement, wanted: dict[Any, _Person]) -> None:
        taken = {person.id for person in people}
        found = statement.rows(raffle=raffle.pk, keys=list(wanted)) if wanted else ()
        for key, pk, earned, tickets, counts, bundle, email in found:
            if pk in taken:
                continue
            person = wanted[key]
            person.id, person.earned, person.tickets, person.counts = pk, earned, tickets, bool(counts)
            person.bundle = bundle
            if not person.profile and person.email and person.email != email:
                guests.set_address(Entrant.objects.get(pk=pk), person.email, actor)
                outcomes.remark("addresses corrected" if email else "addresses added", person.rows[0])

    eligibility.adopt_guests(raffle, [one.profile for one in people if one.profile])
    match(_by_profile, {one.profile: one for one in people if one.profile})
    match(_by_bundle, {one.bundle: one for one in people if not one.profile})
    # Another load may have entered them since the file was checked.
    match(_by_address, {one.email: one for one in people if one.email and not (one.id or one.profile)})


def _last_entry_id() -> int:
    return int(Entry.objects.aggregate(last=Max("pk"))["last"] or 0)


def _create_entrants(raffle: Raffle, people: Sequence[_Person]) -> None:
    named = {new_pseudonym(): person for person in people}
    insert_many(
        Entrant,
        ["raffle_id", "pseudonym", "profile_id", "bundle", "email", "earned", "tickets", "counts", "disqualified"],
        [
            (
                raffle.pk,
                name,
                one.profile,
                one.bundle,
                (one.bundle and one.email) or "",
                one.earned,
                one.tickets,
                one.counts,
                one.disqualified,
            )
            for name, one in named.items()
        ],
    )
    for name, pk in _by_pseudonym.rows(raffle=raffle.pk, keys=list(named)):
        named[name].id = pk
