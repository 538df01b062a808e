"""Checks a file of entries, and works out whose they are. It writes nothing."""

from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.batch.columns import Integer, Text, Timestamp
from cmb.batch.engine import literal
from cmb.batch.problems import BadFile, quoted
from cmb.sql import Statement
from matching.files.times import reject_future
from matching.people import identities
from matching.people.ids import LONGEST_ID, erased_id, look_up_ids
from matching.people.models import PRESENT
from matching.people.services import owners_of
from raffles.entries import eligibility
from raffles.models import HEAVIEST, REPEATING, UNFROZEN, Raffle

MOST_TRIGGERS = 200

COLUMNS = [
    Text("bundle", max_length=LONGEST_ID, aliases=["bundle_id", "entrant", "profile_id"]),
    Text("trigger", max_length=64, aliases=["trigger_id", "action"], pattern="[^:]+", expected="free of colons"),
    Integer("weight", minimum=1, maximum=HEAVIEST, aliases=["tickets"]),
    Timestamp("at", required=False),
    Text("occurrence", max_length=128, required=False),
    Text("email", max_length=254, required=False, pattern=r"[^@\s,;<>]+@[^@\s,;<>]+\.\pL+", expected="an address"),
]

_members = Statement("SELECT id, status, born, country FROM people_profile WHERE id IN INTEGERS(:ids)")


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
    new = new_triggers(batch)
    if len(new) + len(kinds) > MOST_TRIGGERS:
        raise BadFile(f"A raffle has at most {MOST_TRIGGERS} triggers. Put days and friends in `occurrence`.")
    if new:
        batch.notes.append(f"New triggers, which only files can earn: {', '.join(quoted(key) for key, _ in new)}.")
    single = "trigger IN (SELECT key FROM triggers WHERE NOT list_contains($repeating, kind))"
    cause = "is given for a trigger that is earned only once"
    batch.reject(f"occurrence IS NOT NULL AND {single}", "occurrence", cause, repeating=list(map(str, REPEATING)))
    batch.execute(f"""UPDATE rows SET occurrence = strftime(timezone({literal(raffle.timezone)}, "at"), '%Y-%m-%d')
        WHERE occurrence IS NULL AND trigger IN (SELECT key FROM triggers WHERE kind = 'daily')""")


def new_triggers(batch: Batch) -> list[tuple[str, int]]:
    return batch.execute(f"""SELECT trigger, max(weight) FROM rows WHERE trigger NOT IN (SELECT key FROM triggers)
        GROUP BY ALL ORDER BY ALL LIMIT {MOST_TRIGGERS + 1}""").fetchall()


def _find_people(batch: Batch, raffle: Raffle, guests: bool) -> None:
    """A bundle is a member's id, or has a member's address, or is a guest. Guests with one address are one person."""
    look_up_ids(batch, f"SELECT bundle FROM rows WHERE {not guests}")
    addresses = "SELECT email FROM rows"
    batch.add_table(
        "by_email",
        {"email": "VARCHAR", "pk": "INTEGER"},
        (list(owners_of(some).items()) for some in batch.distinct(addresses)),
    )
    gone = ([(one,) for one in identities.banned_or_deleted(some)] for some in batch.distinct(addresses))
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
            if status not in PRESENT or eligibility.ineligibility(raffle, born, country, today)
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
