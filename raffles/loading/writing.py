"""Stores checked entries, a few people to a transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.template.defaultfilters import pluralize
from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.batch.engine import literal
from cmb.batch.problems import BadFile
from cmb.sql import Statement, insert_many, timestamp
from raffles.entries import eligibility
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.loading.checking import new_triggers, require_unfrozen
from raffles.models import UNFROZEN, Entrant, Entry, Kind, Raffle, Trigger, new_pseudonym
from raffles.tickets import indexing

# Unary plus keeps SQLite off the index by raffle, which would read all its entrants.
_ENTRANTS = "SELECT {key}, id, earned, tickets, counts FROM raffles_entrant WHERE +raffle_id = :raffle AND "
_by_profile = Statement(_ENTRANTS.format(key="profile_id") + "profile_id IN INTEGERS(:keys) AND profile_id IS NOT NULL")
_by_bundle = Statement(_ENTRANTS.format(key="bundle") + "bundle IN TEXTS(:keys) AND bundle > ''")
_by_address = Statement(_ENTRANTS.format(key="email") + "email IN TEXTS(:keys) AND email > ''")
_by_pseudonym = Statement(
    "SELECT pseudonym, id FROM raffles_entrant WHERE raffle_id = :raffle AND pseudonym IN TEXTS(:keys)"
)
_held = Statement(
    "SELECT entrant_id, trigger_id, occurrence, weight FROM raffles_entry WHERE entrant_id IN INTEGERS(:ids)"
)
_add_address = Statement(
    "UPDATE raffles_entrant SET email = :email WHERE id = :id AND email = '' AND profile_id IS NULL"
)
_add_tickets = Statement("UPDATE raffles_entrant SET earned = :earned, tickets = :tickets WHERE id = :id")


@dataclass(slots=True)
class _Person:
    profile: int | None
    bundle: str
    email: str | None
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    id: int = 0
    earned: int = 0
    tickets: int = 0
    counts: bool = True
    disqualified: str = ""


def write(batch: Batch, raffle: Raffle, actor: str, source: str) -> None:
    with transaction.atomic():
        require_unfrozen(lock(raffle.pk))
        for key, weight in new_triggers(batch):
            raffle.triggers.get_or_create(key=key, defaults={"label": key, "kind": Kind.LOADED, "weight": weight})
        audit.log(raffle, actor, "loaded entries", f"{len(batch):,} row{pluralize(len(batch))} of {source}")
    _adopt_former_guests(batch, raffle)
    now = literal(timestamp(timezone.now()))
    query = f"""SELECT pk, person, email, trigger, coalesce(occurrence, ''), weight, coalesce(sql_time("at"), {now})
        FROM rows ORDER BY pk, person, "at", _line"""
    for people in _whole_people(batch.chunks(query, 2000)):
        with batch.transaction():
            raffle = lock(raffle.pk)
            if raffle.phase not in UNFROZEN:
                raise BadFile(f"The raffle was {raffle.phase} after {batch.counts['entered']:,} rows had been entered.")
            for outcome, rows in _write_people(raffle, people).items():
                batch.count(outcome, rows)


def _adopt_former_guests(batch: Batch, raffle: Raffle) -> None:
    """A file that was loaded before its people's profiles, and again after, must not enter them twice."""
    for bundles in list(batch.distinct("SELECT bundle FROM rows WHERE pk IS NOT NULL", 1000)):
        if not (entrant_of := {row[0]: row[1] for row in _by_bundle.rows(raffle=raffle.pk, keys=bundles)}):
            continue
        members = "SELECT DISTINCT bundle, pk FROM rows WHERE bundle IN (SELECT unnest($bundles))"
        with batch.transaction():
            require_unfrozen(lock(raffle.pk))
            apart = []
            for bundle, pk in batch.execute(members, bundles=list(entrant_of)).fetchall():
                if not (own := _by_profile.rows(raffle=raffle.pk, keys=[pk])):
                    eligibility.adopt(raffle, entrant_of[bundle], pk)
                elif own[0][1] != entrant_of[bundle]:
                    apart.append(bundle)
        if apart:
            batch.skip(
                "bundle IN (SELECT unnest($apart))", "in the raffle both as a guest and as a member", apart=apart
            )


def _whole_people(chunks: Iterator[list[tuple[Any, ...]]]) -> Iterator[list[_Person]]:
    """Each person's rows go into one transaction, so that a killed load leaves nobody half entered."""
    people: list[_Person] = []
    for chunk in chunks:
        for row in chunk:
            if not people or people[-1].bundle != row[1] or people[-1].profile != row[0]:
                people.append(_Person(*row[:3]))
            people[-1].rows.append(row)
        if len(people) > 1:
            yield people[:-1]
            people = people[-1:]
    if people:
        yield people


def _write_people(raffle: Raffle, people: Sequence[_Person]) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    triggers = {trigger.key: trigger for trigger in raffle.triggers.all()}
    mandatory = [trigger for trigger in triggers.values() if trigger.mandatory]
    _find_entrants(raffle, people)
    held: dict[int, dict[tuple[int, str], int]] = defaultdict(dict)
    for entrant_id, trigger_id, occurrence, weight in _held.rows(ids=[one.id for one in people if one.id]):
        held[entrant_id][trigger_id, occurrence] = weight

    newcomers = [one.profile for one in people if one.profile and not one.id]
    inherited = eligibility.inherited_disqualifications(raffle, newcomers)
    additions = []
    for person in people:
        known = held[person.id] if person.id else {}
        rules = mandatory if person.profile else []
        if fitting := _fit(raffle, person, known, triggers, rules, outcomes):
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

    first, version = _last_entry_id() + 1, indexing.new_version()
    outcomes["entered"] = insert_many(
        Entry,
        ["raffle_id", "entrant_id", "live", "version", "trigger_id", "occurrence", "weight", "at"],
        [(raffle.pk, one.id, one.counts, version, *entry) for one, entries in additions for entry in entries],
    )
    if additions:
        indexing.publish(raffle, [(first, _last_entry_id())])
    for entrant in Entrant.objects.filter(pk__in=to_recount):
        eligibility.recount(raffle, entrant)
    waiting = Entrant.objects.filter(pk__in=[one.id for one, _ in additions if not one.counts], counts=False).count()
    outcomes["people who do not count yet: disqualified, or lacking a mandatory trigger"] = waiting
    return outcomes


def _fit(
    raffle: Raffle,
    person: _Person,
    known: dict[tuple[int, str], int],
    triggers: dict[str, Trigger],
    mandatory: Sequence[Trigger],
    outcomes: Counter[str],
) -> list[tuple[int, str, int, str]]:
    """A person's new entries, earliest first, as far as the cap lets them in."""
    fitting = []
    for _, _, _, key, occurrence, weight, at in person.rows:
        trigger_id = triggers[key].id
        if (trigger_id, occurrence) in known:
            same = known[trigger_id, occurrence] == weight
            outcomes["already entered" if same else "already entered with another weight, which is kept"] += 1
            continue
        if raffle.cap is not None:
            waiting = eligibility.outstanding(
                mandatory, {trigger_id, *(done for done, _ in known)} if mandatory else ()
            )
            allowed = eligibility.room(raffle, person.earned, weight, waiting)
            if not allowed:
                outcomes["skipped: over the cap"] += 1
                continue
            outcomes["cut down to the cap"] += allowed < weight
            weight = allowed
        known[trigger_id, occurrence] = weight
        person.earned += weight
        fitting.append((trigger_id, occurrence, weight, at))
    return fitting


def _find_entrants(raffle: Raffle, people: Sequence[_Person]) -> None:
    def match(statement: Statement, wanted: dict[Any, _Person]) -> None:
        taken = {person.id for person in people}
        for key, pk, earned, tickets, counts in statement.rows(raffle=raffle.pk, keys=list(wanted)) if wanted else ():
            if pk not in taken:
                person = wanted[key]
                person.id, person.earned, person.tickets, person.counts = pk, earned, tickets, bool(counts)

    eligibility.adopt_guests(raffle, [one.profile for one in people if one.profile])
    match(_by_profile, {one.profile: one for one in people if one.profile})
    match(_by_bundle, {one.bundle: one for one in people if one.bundle})
    addressed = {one.email: one for one in people if one.bundle and one.email}
    in_use = {row[0] for row in _by_address.rows(raffle=raffle.pk, keys=list(addressed))}
    match(_by_address, {email: one for email, one in addressed.items() if email in in_use and not one.id})
    for email, person in addressed.items():
        if person.id and email not in in_use:
            _add_address.rows(id=person.id, email=email)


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
