"""What a profiles file may do to people who are already here, or who were: bans, deletions and e-mail addresses."""

from contextlib import suppress

from cmb.batch.batch import Batch
from cmb.errors import ConflictError
from cmb.sql import Statement
from matching.accounts.erasure import erase_account
from matching.people import identities
from matching.people.ids import erased_id
from matching.people.services import owners_of
from matching.safety import sanctions
from matching.safety.models import SanctionKind

# The rows that `ban_and_erase` applies, instead of an update.
BARRING = "(pk IS NOT NULL AND coalesce(status IN ('banned', 'deleted'), false))"
BAN_REASON = "Banned in a loaded file."

_stored_status = Statement(
    f"""SELECT id, status = 'banned', as_loaded,
        (SELECT 1 FROM safety_sanction WHERE profile_id = p.id AND kind = '{SanctionKind.UNBAN}' LIMIT 1) IS NOT NULL,
        (SELECT 1 FROM people_token WHERE profile_id = p.id LIMIT 1) IS NOT NULL,
        (SELECT min(CAST(reason = '{BAN_REASON}' AS INTEGER)) FROM safety_sanction WHERE profile_id = p.id) = 1
    FROM people_profile p WHERE id IN INTEGERS(:ids)"""
)


def respect_members(batch: Batch) -> None:
    """Leave out the rows that would undo what has happened here."""
    types = {"pk": "INTEGER"} | dict.fromkeys(("banned", "as_loaded", "unbanned", "signed_in", "by_file"), "BOOLEAN")
    batch.add_table(
        "stored_status", types, (_stored_status.rows(ids=ids) for ids in batch.distinct("SELECT pk FROM rows"))
    )
    # The service that banned someone may go on to delete them. They stay barred.
    batch.execute("""DELETE FROM stored_status WHERE banned AND coalesce(by_file, as_loaded)
        AND pk IN (SELECT pk FROM rows WHERE status = 'deleted')""")
    batch.skip("pk IN (SELECT pk FROM stored_status WHERE banned)", "the member is banned")
    batch.skip(
        """CASE status
            WHEN 'banned' THEN pk IN (SELECT pk FROM stored_status WHERE unbanned)
            WHEN 'deleted' THEN pk IN (SELECT pk FROM stored_status WHERE signed_in OR NOT as_loaded)
            ELSE pk IN (SELECT pk FROM stored_status WHERE NOT as_loaded) END""",
        "changed here since it was loaded",
    )
    _leave_only_a_trace_of_the_deleted(batch)
    if "email" in batch.headers:
        _check_addresses(batch)


def _leave_only_a_trace_of_the_deleted(batch: Batch) -> None:
    """With it, other files that name them are not refused, and an older file cannot bring them in."""
    newly = "status = 'deleted' AND pk IS NULL"
    erased = ([(one, erased_id(one)) for one in ids] for ids in batch.distinct(f"SELECT id FROM rows WHERE {newly}"))
    batch.add_table("erased", {"original": "VARCHAR", "erased": "VARCHAR"}, erased)
    batch.execute("""UPDATE rows SET id = erased, name = '', gender = 'nonbinary', birth_date = '1970-01-01',
            latitude = 0, longitude = 0, seeks = ['nonbinary'], min_age = 18, max_age = 18, max_distance_km = 1
        FROM erased WHERE id = original""")


def _check_addresses(batch: Batch) -> None:
    found = (identities.look_up_mailboxes(emails) for emails in batch.distinct("SELECT email FROM rows"))
    types = {"email": "VARCHAR", "mailbox": "VARCHAR", "holder": "INTEGER", "barred": "BOOLEAN"}
    batch.add_table("mailboxes", types, found)
    barred = "pk IS NULL AND email IN (SELECT email FROM mailboxes WHERE barred)"
    batch.skip(barred, "the address is a banned or deleted member's")

    # Accounts that already share a mailbox may keep their addresses.
    owners = (list(owners_of(emails).items()) for emails in batch.distinct("SELECT email FROM rows"))
    batch.add_table("owners", {"email": "VARCHAR", "owner": "INTEGER"}, owners)
    batch.reject_found(
        """SELECT _line, email, 'is the address of another profile' FROM rows JOIN owners USING (email)
        WHERE owner IS DISTINCT FROM pk""",
        "email",
    )
    batch.execute("DELETE FROM mailboxes WHERE email IN (SELECT email FROM owners)")
    batch.reject_found(
        """SELECT _line, email, 'reaches the mailbox of another profile' FROM rows JOIN mailboxes USING (email)
        WHERE holder IS NOT NULL GROUP BY _line, email HAVING bool_and(holder IS DISTINCT FROM pk)""",
        "email",
    )
    batch.reject_found(
        """WITH arriving AS (SELECT DISTINCT _line, email, mailbox FROM rows JOIN mailboxes USING (email)),
        spans AS (SELECT mailbox, min(_line) AS first, max(_line) AS last, min(email) = max(email) AS alike
            FROM arriving GROUP BY ALL)
        SELECT _line, email, 'is the same ' || if(alike, 'address', 'mailbox') || ' as '
            || place(if(_line = first, last, first)) || ', with another id'
        FROM arriving JOIN spans USING (mailbox) WHERE first < last""",
        "email",
    )


def ban_and_erase(batch: Batch) -> None:
    """Through the services that staff use, so that their matches' apps hear of it and nothing of theirs is left."""
    for chunk in batch.chunks(f"SELECT pk, status FROM rows WHERE {BARRING}"):
        for person, status in chunk:
            with suppress(ConflictError), batch.transaction():  # It has just been done by someone else.
                if status == "banned":
                    sanctions.ban(person, by=None, reason=BAN_REASON)
                else:
                    erase_account(person)
            batch.count(status, 1)
