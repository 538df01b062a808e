"""Loading the messages of live matches. Apps find them through their changes; nobody is notified."""

from cmb.batch.batch import Batch
from cmb.batch.columns import Choice, Text, Timestamp
from cmb.sql import Statement, lock_pairs
from matching.chat.importing import import_messages
from matching.chat.models import LONGEST_CLIENT_ID, LONGEST_MESSAGE
from matching.files import pairs
from matching.files.times import reject_future
from matching.people.ids import profile_column, resolve_profiles

# Keeps these ids apart from those that the sender's app chooses.
ID_PREFIX = "loaded:"

COLUMNS = (
    profile_column("sender", aliases=["profile", "from"]),
    profile_column("recipient", aliases=["other", "to"]),
    Text(
        "text",
        aliases=["message", "body"],
        max_length=LONGEST_MESSAGE,
        secret=True,
        verbatim=True,
        guarded_beside="recipient_number",
    ),
    Timestamp("at", aliases=["sent_at", "created_at", "timestamp"]),
    Text("id", aliases=["message_id"], required=False, max_length=LONGEST_CLIENT_ID - len(ID_PREFIX)),
    Choice("read", required=False, choices={"yes": ("true", "t", "y", "1"), "no": ("false", "f", "n", "0")}),
)

_sent_here = Statement(
    f"""SELECT match_id, sender_id, CAST(created_at AS text), text FROM chat_message
    WHERE match_id IN INTEGERS(:matches) AND substr(client_id, 1, {len(ID_PREFIX)}) <> '{ID_PREFIX}'"""
)
_LOW, _HIGH = "least(sender_id_pk, recipient_id_pk)", "greatest(sender_id_pk, recipient_id_pk)"


def validate(batch: Batch, *, ids: str | None) -> None:
    reject_future(batch, "at")
    batch.repair_digits("id")
    resolve_profiles(batch, "sender_id", "recipient_id", ids=ids)
    found = (pairs.matches_of(some) for some in batch.distinct(f"SELECT [{_LOW}, {_HIGH}] FROM rows"))
    batch.add_table(
        "matches",
        {"low": "INTEGER", "high": "INTEGER", "match_id": "BIGINT", "live": "BOOLEAN"},
        ([(*pair, *match) for pair, match in matches.items()] for matches in found),
    )
    # Without an id, a message is known again by its time and text, and by how many equal ones came before it.
    batch.replace_rows(f"""
        SELECT rows.* REPLACE (coalesce(id, digest || '-' || row_number() OVER equal) AS id), matches.*
        FROM (SELECT *, md5(epoch_us("at") || ' ' || text)[:16] AS digest FROM rows) rows
        LEFT JOIN matches ON low = {_LOW} AND high = {_HIGH}
        WINDOW equal AS (PARTITION BY sender_id_pk, recipient_id_pk, digest ORDER BY _line)""")
    batch.reject("match_id IS NULL", "recipient_id", "has no match with the sender: load matches first")
    batch.skip("NOT live", "the match has ended")
    # Such as a like's note, which is in an export of decisions and in one of messages.
    here = (_sent_here.rows(matches=some) for some in batch.distinct("SELECT match_id FROM rows", 1000))
    batch.add_table("here", {"match_id": "BIGINT", "sender": "INTEGER", "at": "TIMESTAMPTZ", "text": "VARCHAR"}, here)
    known = (
        """rowid IN (SELECT rows.rowid FROM here JOIN rows USING (match_id, "at", text) WHERE sender = sender_id_pk)"""
    )
    batch.count("already known", batch.scalar(f"DELETE FROM rows WHERE {known}"))
    if "id" in batch.headers:
        batch.unique("sender_id_pk", "recipient_id_pk", "id", compare=["text", "at"])


def write(batch: Batch) -> None:
    # Messages with the same time are set a microsecond apart, which keeps them in the file's order.
    query = f"""SELECT low, high, match_id, sender_id_pk, '{ID_PREFIX}' || id, text,
            sql_time("at" + to_microseconds(row_number() OVER (PARTITION BY match_id, "at" ORDER BY _line) - 1)),
            "read" IS DISTINCT FROM 'no'
        FROM rows ORDER BY match_id, "at", _line"""
    batch.write_each(_write_chunk, batch.chunks(query))


def _write_chunk(chunk: list[tuple[int, int, int, int, str, str, str, bool]]) -> dict[str, int]:
    couples = {row[:2] for row in chunk}
    lock_pairs(couples)
    gone = pairs.deleted_among(person for pair in couples for person in pair)
    live = {match for pair, (match, is_live) in pairs.matches_of(couples).items() if is_live and gone.isdisjoint(pair)}
    messages = [row[2:] for row in chunk if row[2] in live]
    created = import_messages(messages)
    return {
        "created": created,
        "already known": len(messages) - created,
        "skipped: the match has ended": len(chunk) - len(messages),
    }
