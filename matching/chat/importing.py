"""Matches and messages that arrive in bulk. Apps learn of them through their changes; nobody is notified.

Call these inside a transaction that holds the pairs' locks, with live matches only.
"""

from collections.abc import Sequence
from datetime import UTC
from itertools import permutations

from cmb.sql import Statement, insert_many, timestamp
from matching.chat import changes
from matching.chat.models import ChangeKind, Message, Thread
from matching.people.models import new_public_ids

# Match id, sender id, client id, text, the time as `cmb.sql.timestamp` writes it, and whether it has been read.
MessageRow = tuple[int, int, str, str, str, bool]

_matches = Statement("SELECT id, public_id, low_id, high_id FROM decisions_match WHERE id IN INTEGERS(:matches)")
_notes = Statement(
    "SELECT s.match_id, s.owner_id, d.note, d.at FROM decisions_matchside s CROSS JOIN decisions_decision d"
    " WHERE s.match_id IN INTEGERS(:matches) AND d.viewer_id = s.owner_id AND d.candidate_id = s.other_id"
    " AND d.note <> '' ORDER BY d.at"
)
_newest = Statement(
    "SELECT match_id, id, CAST(created_at AS text) FROM chat_message WHERE id IN (SELECT (SELECT id FROM chat_message"
    " WHERE match_id = listed.value ORDER BY created_at DESC, id DESC LIMIT 1)"
    " FROM (SELECT value FROM INTEGERS(:matches)) listed)"
)
_UNREAD = (
    "(SELECT COUNT(*) FROM chat_message g WHERE g.match_id = chat_thread.match_id"
    " AND g.created_at > COALESCE(read_until, '0001-01-01') AND g.sender_id <> owner_id)"
)
_count_unread = Statement(
    f"UPDATE chat_thread SET unread = {_UNREAD} WHERE match_id IN INTEGERS(:matches) AND unread <> {_UNREAD}"
)
_notes_carried = Statement("SELECT match_id, id FROM chat_message WHERE match_id IN INTEGERS(:matches) ORDER BY id")
_ADVANCE_THREAD = """ON CONFLICT (match_id, owner_id) DO UPDATE
    SET last_message_id = excluded.last_message_id, last_at = excluded.last_at,
    read_until = CASE WHEN excluded.read_until > COALESCE(chat_thread.read_until, '0001-01-01')
        THEN excluded.read_until ELSE chat_thread.read_until END"""


def open_conversations(match_ids: Sequence[int]) -> None:
    """For new matches: carry over the notes that came with the likes, and put both in the two people's changes."""
    found = _describe(match_ids)
    entries = [one for match, pair in found.values() for one in changes.for_both(pair, ChangeKind.MATCH, match)]
    notes = [
        (match, sender, "", note, timestamp(at.replace(tzinfo=UTC)), False)
        for match, sender, note, at in _notes.rows(matches=match_ids)
    ]
    if notes:
        _store(notes, found)
        for match_id, message in _notes_carried.rows(matches=[note[0] for note in notes]):
            match, pair = found[match_id]
            entries += changes.for_both(pair, ChangeKind.MESSAGE, match, message)
    changes.record(entries)


def import_messages(rows: Sequence[MessageRow]) -> int:
    """Store those that are new, and count them. A read message makes all before it read."""
    found = _describe(list({row[0] for row in rows}))
    written = _store(rows, found)
    if written:
        changes.drop_outdated(ChangeKind.HISTORY, [match for match, _ in found.values()])
        changes.record(
            [one for match, pair in found.values() for one in changes.for_both(pair, ChangeKind.HISTORY, match)]
        )
    return written


def _describe(match_ids: Sequence[int]) -> dict[int, tuple[str, list[int]]]:
    return {match_id: (match, pair) for match_id, match, *pair in _matches.rows(matches=match_ids)}


def _store(rows: Sequence[MessageRow], found: dict[int, tuple[str, list[int]]]) -> int:
    columns = ("public_id", "match_id", "sender_id", "client_id", "text", "created_at")
    named = [(public_id, *row[:5]) for public_id, row in zip(new_public_ids(len(rows)), rows, strict=True)]
    written = insert_many(Message, columns, named, "ON CONFLICT DO NOTHING")
    if not written:
        return 0
    read: dict[tuple[int, int], str] = {}
    for match, sender, _, _, at, is_read in rows:
        if is_read and at > read.get((match, sender), ""):
            read[match, sender] = at
    touched = list({row[0] for row in rows})
    threads = [
        (match, owner, other, message, at, read.get((match, other)))
        for match, message, at in _newest.rows(matches=touched)
        for owner, other in permutations(found[match][1])
    ]
    thread_columns = ("match_id", "owner_id", "other_id", "last_message_id", "last_at", "read_until")
    insert_many(Thread, thread_columns, threads, _ADVANCE_THREAD)
    _count_unread.rows(matches=touched)
    return written
