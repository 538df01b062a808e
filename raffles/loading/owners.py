"""Works out whose each row of a file is. Where the file and the raffle disagree, it refuses and does not guess."""

from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.sql import Statement
from matching.people import identities
from matching.people.ids import erased_id, look_up_ids
from matching.people.models import PRESENT
from matching.people.services import owners_of
from raffles.entries import eligibility
from raffles.entries.guests import address_alias
from raffles.models import Raffle

MOST_LINES_NAMED = 10

_members = Statement("SELECT id, status, born, country FROM people_profile WHERE id IN INTEGERS(:ids)")
_KNOWN = {"name": "VARCHAR", "entrant": "BIGINT", "own": "VARCHAR", "email": "VARCHAR", "pk": "INTEGER"}
_ENTRANT = "e.id, e.bundle, nullif(e.email, ''), e.profile_id FROM raffles_entrant e"
# Unary plus keeps SQLite off the index by raffle, which would read all its entrants.
_by_name = Statement(f"""
    SELECT e.bundle, {_ENTRANT} WHERE +e.raffle_id = :raffle AND e.bundle IN TEXTS(:names) AND e.bundle > ''
    UNION ALL SELECT a.name, {_ENTRANT} JOIN raffles_alias a ON a.entrant_id = e.id
        WHERE +a.raffle_id = :raffle AND a.name IN TEXTS(:names)""")
_by_address = Statement(
    f"SELECT e.email, {_ENTRANT} WHERE +e.raffle_id = :raffle AND e.email IN TEXTS(:names) AND e.email > ''"
)
_triggers_earned = Statement("""SELECT DISTINCT entrant_id, (SELECT key FROM raffles_trigger WHERE id = trigger_id)
    FROM raffles_entry WHERE entrant_id IN INTEGERS(:ids)""")


def note_lines(batch: Batch, outcome: str, lines: list[int], count: int) -> None:
    """Say which rows were not entered as they stand. `lines` are the first of `count`."""
    if count:
        first = sorted(lines)[:MOST_LINES_NAMED]
        places = batch.execute("SELECT place(line) FROM unnest($lines::BIGINT[]) t(line) ORDER BY line", lines=first)
        named = ", ".join(place for (place,) in places.fetchall())
        more = f" and {count - len(first):,} more" if count > len(first) else ""
        batch.notes.append(f"{outcome[0].upper()}{outcome[1:]} ({named}{more}).")


def _skip(batch: Batch, where: str, reason: str) -> None:
    found = f"SELECT min(_line, {MOST_LINES_NAMED}), count(*) FROM rows WHERE {where}"
    note_lines(batch, f"skipped: {reason}", *batch.execute(found).fetchall()[0])
    batch.skip(where, reason)


def find_owners(batch: Batch, raffle: Raffle, *, guests: bool) -> None:
    """Gives each row a member's `pk`, or else a `person`, which is the id that a guest goes by.

    `by_id` says that the bundle is the member's id, and `guest` is the guest entrant, if any, that has the bundle.
    """
    look_up_ids(batch, f"SELECT bundle FROM rows WHERE {not guests}")
    _add_known(batch, raffle, "known", _by_name, "SELECT bundle FROM rows")
    batch.execute("""CREATE TABLE bundles AS
        SELECT b.bundle, coalesce(b.email, k.email) AS email, k.email AS stored, k.entrant, k.own, k.pk AS holder
        FROM (SELECT bundle, max(email) AS email FROM rows GROUP BY bundle) b LEFT JOIN known k ON k.name = b.bundle""")
    _keep_corrections(batch, raffle)
    _look_up_addresses(batch, raffle)
    batch.replace_rows("""SELECT rows.* EXCLUDE (email), b.* EXCLUDE (bundle), t.pk AS id_pk, t.deleted,
            t.id IS NOT NULL AS by_id, m.pk AS mail_pk, a.entrant AS addressee, a.own AS addressee_id
        FROM rows JOIN bundles b USING (bundle) LEFT JOIN by_text t ON t.id = b.bundle
            LEFT JOIN by_email m ON m.email = b.email
            LEFT JOIN (SELECT name, min(entrant) AS entrant, arg_min(own, entrant) AS own
                FROM addressed GROUP BY name) a ON a.name = b.email""")
    _skip_the_erased(batch, raffle)
    _refuse_disagreements(batch)
    batch.replace_rows("""SELECT *, if(holder IS NULL, entrant, NULL) AS guest,
            coalesce(id_pk, holder, mail_pk) AS pk,
            CASE WHEN coalesce(id_pk, holder, mail_pk) IS NOT NULL THEN '' WHEN email IS NULL THEN coalesce(own, bundle)
                ELSE coalesce(own, min(own) OVER one_address, addressee_id, min(bundle) OVER one_address) END AS person
        FROM rows WINDOW one_address AS (PARTITION BY email)""")
    _skip(batch, "deleted OR (pk IS NULL AND email IN (FROM gone))", "a member has been banned or deleted")
    _skip_the_ineligible(batch, raffle)


def _add_known(batch: Batch, raffle: Raffle, table: str, statement: Statement, names: str) -> None:
    wanted = batch.distinct(names) if raffle.entrants.exists() else ()
    batch.add_table(table, _KNOWN, (statement.rows(raffle=raffle.pk, names=some) for some in wanted))


def _keep_corrections(batch: Batch, raffle: Raffle) -> None:
    """An old file does not bring back an address that has been corrected."""
    changed = batch.execute("SELECT bundle, email, entrant FROM bundles WHERE email <> stored").fetchall()
    former = _by_name.rows(raffle=raffle.pk, names=[address_alias(email) for _, email, _ in changed])
    corrected = {(row[0], row[1]) for row in former}
    if old := [bundle for bundle, email, entrant in changed if (address_alias(email), entrant) in corrected]:
        batch.execute("UPDATE bundles SET email = stored WHERE bundle IN (SELECT unnest($old))", old=old)
        batch.notes.append(f"Bundles whose address has been corrected, and stays so: {len(old):,}.")
    earned = _triggers_earned.rows(ids=[entrant for _, _, entrant in changed])
    batch.add_table("earned", {"entrant": "BIGINT", "trigger": "VARCHAR"}, [earned] if earned else [])


def _look_up_addresses(batch: Batch, raffle: Raffle) -> None:
    addresses = "SELECT email FROM bundles"

    def members(emails: list[str]) -> list[tuple[str, int]]:
        holders = {email: min(pks) for email, pks in identities.mailbox_holders(emails).items()}
        return list((holders | owners_of(emails)).items())

    batch.add_table("by_email", {"email": "VARCHAR", "pk": "INTEGER"}, map(members, batch.distinct(addresses)))
    gone = ([(one,) for one in identities.banned_or_deleted(some)] for some in batch.distinct(addresses))
    batch.add_table("gone", {"email": "VARCHAR"}, gone)
    _add_known(batch, raffle, "addressed", _by_address, addresses)


def _skip_the_erased(batch: Batch, raffle: Raffle) -> None:
    """An erased guest is known by any id that they had, and by their address."""
    erased = raffle.entrants.filter(erased=True)
    hashes = {*erased.values_list("bundle", flat=True), *erased.values_list("aliases__name", flat=True)}
    if not hashes:
        return
    for column, hashed in (("bundle", erased_id), ("email", address_alias)):
        values = batch.distinct(f"SELECT {column} FROM rows WHERE NOT by_id AND entrant IS NULL")
        found = ([(one,) for one in some if hashed(one) in hashes] for some in values)
        batch.add_table(f"erased_{column}", {"name": "VARCHAR"}, found)
    theirs = "FROM erased_email UNION SELECT email FROM rows WHERE bundle IN (FROM erased_bundle)"
    where = f"bundle IN (FROM erased_bundle) OR (mail_pk IS NULL AND entrant IS NULL AND email IN ({theirs}))"
    _skip(batch, f"NOT by_id AND ({where})", "a guest has been erased")


def _refuse_disagreements(batch: Batch) -> None:
    another = "mail_pk IS DISTINCT FROM {} AND email IS NOT NULL"
    batch.reject(
        f"by_id AND {another.format('id_pk')} AND NOT (coalesce(deleted, false) AND email IN (FROM gone))",
        "bundle",
        "is the id of a member who does not have this entrant's address: correct one, or load the bundles as guests",
    )
    batch.reject(
        f"holder <> id_pk OR (holder IS NOT NULL AND {another.format('holder')})",
        "bundle",
        "was entered for a member with another id or address",
    )
    guest = "entrant IS NOT NULL AND holder IS NULL"
    batch.reject(
        """entrant IN (SELECT entrant FROM rows WHERE email <> stored
            EXCEPT SELECT entrant FROM rows JOIN earned USING (entrant, trigger))""",
        "bundle",
        "is the id of a guest with another address: to correct it, repeat a row that was loaded",
    )
    batch.reject(
        f"""{guest} AND email IS DISTINCT FROM stored AND mail_pk IS NULL AND (addressee <> entrant
            OR email IN (SELECT email FROM rows GROUP BY email HAVING min(entrant) <> max(entrant)))""",
        "email",
        "is the address of another entrant",
    )
    batch.reject(
        """coalesce(entrant, addressee) IN (SELECT coalesce(entrant, addressee) AS one FROM rows
            WHERE holder IS NULL GROUP BY one HAVING min(email) <> max(email))""",
        "bundle",
        "belongs to a guest whose cards have more than one address: give them all the same",
    )


def _skip_the_ineligible(batch: Batch, raffle: Raffle) -> None:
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
    _skip(batch, "pk IN (SELECT pk FROM barred WHERE NOT present)", "a member has been banned or deleted")
    _skip(batch, "pk IN (SELECT pk FROM barred)", "a member is not eligible")
