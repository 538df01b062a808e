"""Loading contact lists. Each replaces the person's list, unless they have uploaded or removed one themselves."""

from cmb.batch.batch import Batch
from cmb.batch.columns import Text
from cmb.durability import outbox
from cmb.sql import Statement
from matching.contacts import services
from matching.contacts.hashing import contact_hash
from matching.contacts.models import ContactList
from matching.files.lists import Lists, whole_lists
from matching.files.pairs import deleted_among
from matching.people.ids import profile_column, resolve_profiles

ROWS_PER_TRANSACTION = 10_000

COLUMNS = (profile_column(), Text("contact", secret=True))

_countries = Statement("SELECT id, country FROM people_profile WHERE id IN INTEGERS(:ids)")


def validate(batch: Batch, *, ids: str | None) -> None:
    batch.repair_digits("contact")
    resolve_profiles(batch, "profile_id", ids=ids)
    batch.execute(f"""CREATE TABLE long_lists AS
        SELECT profile_id_pk AS pk FROM rows GROUP BY ALL HAVING count(*) > {services.MOST_CONTACTS}""")
    too_many = f"""profile_id_pk IN (SELECT profile_id_pk FROM rows WHERE profile_id_pk IN (FROM long_lists)
        GROUP BY ALL HAVING count(DISTINCT contact) > {services.MOST_CONTACTS})"""
    batch.reject(too_many, "profile_id", f"has more than {services.MOST_CONTACTS:,} contacts")


def write(batch: Batch) -> None:
    countries = (_countries.rows(ids=ids) for ids in batch.distinct("SELECT profile_id_pk FROM rows"))
    batch.add_table("countries", {"profile_id_pk": "INTEGER", "country": "VARCHAR"}, countries)
    # A contact is in many lists, and parsing a phone number is slow, so each is hashed once.
    located = "rows JOIN countries USING (profile_id_pk)"
    batch.execute(f"CREATE TABLE different AS SELECT DISTINCT contact, country FROM {located}")
    different = batch.chunks(
        "FROM different", ROWS_PER_TRANSACTION, total=batch.scalar("SELECT count(*) FROM different"), label="Hashing"
    )
    hashed = ([(*row, contact_hash(*row)) for row in chunk] for chunk in different)
    batch.add_table("hashes", {"contact": "VARCHAR", "country": "VARCHAR", "digest": "BIGINT"}, hashed)

    digests = f"{located} JOIN hashes USING (contact, country)"
    local = batch.scalar(f"SELECT count(*) FROM {digests} WHERE digest IS NULL")
    batch.count("skipped: a phone number without its area code", local)
    query = f"SELECT DISTINCT profile_id_pk, digest FROM {digests} WHERE digest IS NOT NULL ORDER BY 1"
    batch.write_each(_write_lists, whole_lists(batch.arrow_chunks(query, ROWS_PER_TRANSACTION), services.MOST_CONTACTS))
    outbox.catch_up(services.SUBSCRIBER)


def _write_lists(lists: Lists) -> dict[str, int]:
    people = {person for person, _ in lists}
    people -= deleted_among(people)
    stored = ContactList.objects.filter(pk__in=people)
    known = set(stored.values_list("pk", flat=True))
    # With a row to lock, a member's first upload cannot slip in between.
    ContactList.objects.bulk_create((ContactList(profile_id=one) for one in people - known), ignore_conflicts=True)
    for person, upload_day, hashes in stored.select_for_update().values_list("pk", "upload_day", "hashes"):
        if upload_day or (person in known and not hashes):
            people.remove(person)
    changed = services.store({person: services.pack(hashes) for person, hashes in lists if person in people})
    return {
        "lists written": changed,
        "lists unchanged": len(people) - changed,
        "lists skipped: uploaded or removed by the member": len(lists) - len(people),
    }
