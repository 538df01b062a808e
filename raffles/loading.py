"""Entries from a file, for members and for guests, who have no account."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.batch.columns import Integer, Text, Timestamp
from cmb.batch.engine import literal
from cmb.batch.problems import BadFile, quoted
from cmb.sql import Statement, insert_many, timestamp
from matching.files.times import reject_future
from matching.people import marks
from matching.people.ids import LONGEST_ID, erased_id, look_up_ids
from matching.people.models import PRESENT
from raffles import audit, indexing, standing
from raffles.locks import lock
from raffles.models import HEAVIEST, REPEATING, UNFROZEN, Entrant, Entry, Kind, Raffle, Trigger, new_pseudonym

MOST_TRIGGERS = 200

COLUMNS = [
    Text("bundle", max_length=LONGEST_ID, aliases=["bundle_id", "entrant", "profile_id"]),
    Text("trigger", max_length=64, aliases=["trigger_id", "action"], pattern="[^:]+", expected="free of colons"),
    Integer("weight", minimum=1, maximum=HEAVIEST, aliases=["tickets"]),
    Timestamp("at", required=False),
    Text("occurrence", max_length=128, required=False),
    Text("email", max_length=254, required=False, pattern=r"[^@\s,;<>]+@[^@\s,;<>]+\.\pL+", expected="an address"),
]

_by_email = Statement(
    "SELECT email, id FROM people_profile WHERE email IN TEXTS(:emails) AND email > '' AND NOT status = 'deleted'"
)
_members = Statement("SELECT id, status, born, country FROM people_profile WHERE id IN INTEGERS(:ids)")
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
_last_entry = Statement("SELECT coalesce(max(id), 0) FROM raffles_entry")
_add_tickets = Statement("UPDATE raffles_entrant SET earned = :earned, tickets = :tickets WHERE id = :id")


def require_unfrozen(raffle: Raffle) -> None:
    if raffle.phase not in UNFROZEN:
        raise BadFile(f"The raffle {raffle.slug} is {raffle.phase}, and takes no more entries.")


def validate(batch: Batch, raffle: Raffle, *, guests: bool = False) -> None:
    """Leaves each row with a `person`, and a `pk` if that is a member."""
    require_unfrozen(raffle)
    reject_future(batch, "at")
    batch.execute("UPDATE rows SET trigger = lower(trigger), email = lower(email)")
    _check_triggers(batch, raffle)
    batch.reject(
        "bundle IN (SELECT bundle FROM rows GROUP BY bundle HAVING min(email) <> max(email))",
        "bundle",
        "has more than one e-mail address in this file",
    )
    _find_people(batch, raffle, guests)
    batch.unique("bundle", "trigger", "occurrence", compare=["weight", "at"])


def _check_triggers(batch: Batch, raffle: Raffle) -> None:
    kinds = dict(raffle.triggers.values_list("key", "kind"))
    batch.add_table("triggers", {"key": "VARCHAR", "kind": "VARCHAR"}, [list(kinds.items())])
    new = _new_triggers(batch)
    if len(new) + len(kinds) > MOST_TRIGGERS:
        raise BadFile(f"A raffle has at most {MOST_TRIGGERS} triggers. Put days and friends in `occurrence`.")
    if new:
        batch.notes.append(f"New triggers, which only files can earn: {', '.join(quoted(key) for key, _ in new)}.")
    single = "trigger IN (SELECT key FROM triggers WHERE NOT list_contains($repeating, kind))"
    cause = "is given for a trigger that is earned only once"
    batch.reject(f"occurrence IS NOT NULL AND {single}", "occurrence", cause, repeating=list(map(str, REPEATING)))
    batch.execute(f"""UPDATE rows SET occurrence = strftime(timezone({literal(raffle.timezone)}, "at"), '%Y-%m-%d')
        WHERE occurrence IS NULL AND trigger IN (SELECT key FROM triggers WHERE kind = 'daily')""")


def _new_triggers(batch: Batch) -> list[tuple[str, int]]:
    return batch.execute(f"""SELECT trigger, max(weight) FROM rows WHERE trigger NOT IN (SELECT key FROM triggers)
        GROUP BY ALL ORDER BY ALL LIMIT {MOST_TRIGGERS + 1}""").fetchall()


def _find_people(batch: Batch, raffle: Raffle, guests: bool) -> None:
    """A bundle is a member's id, or has a member's address, or is a guest. Guests with one address are one person."""
    look_up_ids(batch, f"SELECT bundle FROM rows WHERE {not guests}")
    addresses = "SELECT email FROM rows"
    batch.add_table(
        "by_email",
        {"email": "VARCHAR", "pk": "INTEGER"},
        (_by_email.rows(emails=some) for some in batch.distinct(addresses)),
    )
    gone = ([(one,) for one in marks.banned_or_deleted(some)] for some in batch.distinct(addresses))
    batch.add_table("gone", {"email": "VARCHAR"}, gone)
    batch.replace_rows("""WITH bundles AS (SELECT bundle, max(email) AS email FROM rows GROUP BY bundle),
        people AS (
            SELECT b.bundle, b.email, coalesce(t.pk, m.pk) AS pk, t.deleted,
                if(b.email IS NULL, b.bundle, min(b.bundle) OVER (PARTITION BY b.email)) AS guest
            FROM bundles b LEFT JOIN by_text t ON t.id = b.bundle LEFT JOIN by_email m ON m.email = b.email)
        SELECT rows.* EXCLUDE (email), p.email, p.pk, p.deleted, if(p.pk IS NULL, p.guest, '') AS person
        FROM rows JOIN people p USING (bundle)""")
    batch.skip("deleted OR (pk IS NULL AND email IN (FROM gone))", "a member has been banned or deleted")

    today = timezone.localdate(timezone=raffle.zone)
    barred = (
        [
            (pk, status in PRESENT)
            for pk, status, born, country in _members.rows(ids=some)
            if status not in PRESENT or standing.ineligibility(raffle, born, country, today)
        ]
        for some in batch.distinct("SELECT pk FROM rows")
    )
    batch.add_table("barred", {"pk": "INTEGER", "present": "BOOLEAN"}, barred)
    batch.skip("pk IN (SELECT pk FROM barred WHERE NOT present)", "a member has been banned or deleted")
    batch.skip("pk IN (SELECT pk FROM barred)", "a member is not eligible")

    if erased := set(raffle.entrants.filter(erased=True).values_list("bundle", flat=True)):
        bundles = batch.distinct("SELECT person FROM rows")
        found = ([(one,) for one in some if erased_id(one) in erased] for some in bundles)
        batch.add_table("erased", {"person": "VARCHAR"}, found)
        batch.skip("person IN (FROM erased)", "a guest has been erased")


def summary(batch: Batch) -> dict[str, int]:
    members, guests, tickets = batch.execute(
        "SELECT count(DISTINCT pk), count(DISTINCT person) FILTER (pk IS NULL), coalesce(sum(weight), 0) FROM rows"
    ).fetchall()[0]
    return {"Members": members, "Guests": guests, "Tickets, before the cap": tickets}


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


def write(batch: Batch, raffle: Raffle, actor: str, source: str) -> None:
    with transaction.atomic():
        require_unfrozen(lock(raffle.pk))
        for key, weight in _new_triggers(batch):
            raffle.triggers.get_or_create(key=key, defaults={"label": key, "kind": Kind.LOADED, "weight": weight})
        audit.log(raffle, actor, "loaded entries", f"{len(batch):,} rows of {source}")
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

    additions = []
    for person in people:
        known = held[person.id] if person.id else {}
        rules = mandatory if person.profile else []
        if fitting := _fit(raffle, person, known, triggers, rules, outcomes):
            if not person.id:
                person.counts = not standing.outstanding(rules, {trigger for trigger, _ in known})
            if person.counts:
                person.tickets += sum(entry[2] for entry in fitting)
            if person.id:
                _add_tickets.rows(id=person.id, earned=person.earned, tickets=person.tickets)
            additions.append((person, fitting))
    to_recount = [person.id for person, _ in additions if person.id and not person.counts]
    _create_entrants(raffle, [person for person, _ in additions if not person.id])

    first, version = _last_entry.rows()[0][0] + 1, indexing.new_version()
    outcomes["entered"] = insert_many(
        Entry,
        ["raffle_id", "entrant_id", "live", "version", "trigger_id", "occurrence", "weight", "at"],
        [(raffle.pk, one.id, one.counts, version, *entry) for one, entries in additions for entry in entries],
    )
    if additions:
        indexing.publish(raffle, [(first, _last_entry.rows()[0][0])])
    for entrant in Entrant.objects.filter(pk__in=to_recount):
        standing.recount(raffle, entrant)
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
            waiting = standing.outstanding(mandatory, {trigger_id, *(done for done, _ in known)} if mandatory else ())
            allowed = standing.room(raffle, person.earned, weight, waiting)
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

    standing.adopt_guests(raffle, [one.profile for one in people if one.profile])
    match(_by_profile, {one.profile: one for one in people if one.profile})
    match(_by_bundle, {one.bundle: one for one in people if one.bundle})
    match(_by_address, {one.email: one for one in people if one.bundle and one.email and not one.id})


def _create_entrants(raffle: Raffle, people: Sequence[_Person]) -> None:
    named = {new_pseudonym(): person for person in people}
    insert_many(
        Entrant,
        ["raffle_id", "pseudonym", "profile_id", "bundle", "email", "earned", "tickets", "counts"],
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
            )
            for name, one in named.items()
        ],
    )
    for name, pk in _by_pseudonym.rows(raffle=raffle.pk, keys=list(named)):
        named[name].id = pk
