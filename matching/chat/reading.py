"""What a member sees of their conversations, as the API returns it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cmb.api.pagination import newest_first_sql
from cmb.errors import NotFoundError
from cmb.sql import Statement
from matching.contacts.mutual import full_cards
from matching.decisions.awaiting import AWAITING_LIKES_SQL
from matching.people.access import REACHABLE_SQL
from matching.people.cards import shown_name

Body = dict[str, Any]

# Counting stops here, so that a badge costs the same however much is unread.
LARGEST_BADGE = 100

MESSAGE_SQL = "g.public_id, g.sender_id, g.client_id, g.text, g.retracted_at IS NOT NULL, g.created_at"
_OTHER_IS_PRESENT = "(SELECT status FROM people_profile WHERE id = other_id) IN ('active', 'paused')"

_CONVERSATIONS = (
    "SELECT m.id, m.public_id, m.created_at, v.id, v.public_id, v.name, c.id, c.public_id,"
    f" COALESCE(mine.unread, 0), mine.read_until, theirs.read_until, v.held,"
    " (SELECT 1 FROM chat_message WHERE match_id = m.id AND sender_id = c.id AND client_id > '' LIMIT 1) IS NOT NULL,"
    f" {MESSAGE_SQL}"
    # CROSS JOIN keeps SQLite from starting at the member's whole list of matches.
    " FROM {source} decisions_match m CROSS JOIN people_profile v CROSS JOIN people_profile c"
    # `+ 0` keeps PostgreSQL from looking for a thread among all of its owner's.
    " LEFT JOIN chat_thread mine ON mine.match_id = m.id AND mine.owner_id + 0 = v.id"
    " LEFT JOIN chat_thread theirs ON theirs.match_id = m.id AND theirs.owner_id + 0 = c.id"
    " LEFT JOIN chat_message g ON g.id = mine.last_message_id"
    " WHERE {chosen} AND m.ended_at IS NULL"
    " AND c.id = CASE v.id WHEN m.low_id THEN m.high_id WHEN m.high_id THEN m.low_id END"
    # A request may have been signed in just before its sender's ban or deletion.
    f" AND v.status IN ('active', 'paused') AND {REACHABLE_SQL}"
)
_conversations = Statement(_CONVERSATIONS.format(source="", chosen="m.public_id IN TEXTS(:matches) AND v.id = :viewer"))
_of_many = Statement(
    _CONVERSATIONS.format(
        source="TEXTS(:sides) CROSS JOIN",
        chosen="m.public_id = substr(value, 11) AND v.id = CAST(substr(value, 1, 10) AS integer)",
    )
)
# Scalar subqueries, so that the planner can only walk the owner's index. A block ends a match, so needs no check here.
_PAGE_OF_MATCHES = (
    "SELECT (SELECT public_id FROM decisions_match WHERE id = s.match_id), s.{moment}, s.id FROM {table} s"
    f" WHERE s.owner_id = :viewer AND {_OTHER_IS_PRESENT} AND "
)
NEWEST_MATCHES, NEWEST_CONVERSATIONS = (
    Statement(_PAGE_OF_MATCHES.format(table=table, moment=moment) + newest_first_sql("s", moment))
    for table, moment in (("decisions_matchside", "created_at"), ("chat_thread", "last_at"))
)
NEWEST_MESSAGES = Statement(
    f"SELECT {MESSAGE_SQL}, g.id FROM chat_message g WHERE match_id = :match AND {newest_first_sql('g')}"
)
_badges = Statement(
    "SELECT (SELECT COALESCE(SUM(unread), 0) FROM (SELECT unread FROM chat_thread WHERE owner_id = :viewer"
    f" AND unread > 0 AND {_OTHER_IS_PRESENT} LIMIT {LARGEST_BADGE}) threads), (SELECT COUNT(*) FROM"
    f" (SELECT 1 FROM chat_notification WHERE owner_id = :viewer AND NOT read LIMIT {LARGEST_BADGE}) inbox),"
    f" (SELECT COUNT(*) FROM (SELECT 1 {AWAITING_LIKES_SQL} LIMIT {LARGEST_BADGE}) likes)"
)


@dataclass(slots=True)
class Conversation:
    """A live match as one of its people sees it. Times are as the driver gives them."""

    match_id: int
    public_id: str
    created_at: datetime
    viewer: int
    viewer_public_id: str
    viewer_full_name: str
    other: int
    other_public_id: str
    unread: int
    my_read_until: datetime | None
    their_read_until: datetime | None
    viewer_is_held: bool
    other_has_written: bool  # More than a like's note.
    last_message: Sequence[Any]

    @property
    def viewer_name(self) -> str:
        return shown_name(self.viewer_full_name, held=self.viewer_is_held)

    @property
    def pair(self) -> tuple[int, int]:
        return self.viewer, self.other

    @property
    def last_at(self) -> datetime | None:
        return in_utc(self.last_message[-1])

    def message_body(self, columns: Sequence[Any]) -> Body:
        """From the columns of MESSAGE_SQL."""
        public_id, sender, client_id, text, is_retracted, created_at = columns
        mine = sender == self.viewer
        return {
            "id": public_id,
            "sender": self.viewer_public_id if mine else self.other_public_id,
            "client_id": client_id if mine and client_id else None,
            "text": "" if is_retracted else text,
            "is_retracted": bool(is_retracted),
            "is_note": not client_id,
            "is_held": False,
            "created_at": in_utc(created_at),
        }

    def marks_body(self) -> Body:
        return {
            "unread": self.unread,
            "my_read_until": in_utc(self.my_read_until),
            "their_read_until": in_utc(self.their_read_until),
        }


def in_utc(moment: datetime | None) -> datetime | None:
    """SQLite's driver gives moments without their zone."""
    return moment and moment.replace(tzinfo=UTC)


def conversations(viewer: int, public_ids: Sequence[str]) -> dict[str, Conversation]:
    """Those of the matches that are the viewer's and live, with someone who is neither blocked nor banned."""
    rows = _conversations.rows(viewer=viewer, matches=public_ids) if public_ids else []
    return {row[1]: Conversation(*row[:13], row[13:]) for row in rows}  # type: ignore[call-arg]


def conversations_of_many(sides: Collection[tuple[int, str]]) -> defaultdict[int, dict[str, Conversation]]:
    """`conversations` by viewer, for pairs of a viewer and a stored match's public id."""
    found: defaultdict[int, dict[str, Conversation]] = defaultdict(dict)
    for row in _of_many.rows(sides=[f"{viewer:010}{match}" for viewer, match in sides]) if sides else []:
        found[row[3]][row[1]] = Conversation(*row[:13], row[13:])  # type: ignore[call-arg]
    return found


def find_conversation(viewer: int, public_id: str) -> Conversation:
    for found in conversations(viewer, [public_id]).values():
        return found
    raise NotFoundError()


def match_bodies(viewer: int, found: Sequence[Conversation]) -> dict[str, Body]:
    cards = full_cards(viewer, [one.other for one in found]) if found else {}
    return {
        one.public_id: {
            "id": one.public_id,
            "created_at": in_utc(one.created_at),
            "profile": cards[one.other],
            "last_message": one.message_body(one.last_message) if one.last_message[0] else None,
            **one.marks_body(),
        }
        for one in found
        if one.other in cards
    }


def describe_matches(viewer: int, public_ids: Sequence[str]) -> list[Body]:
    bodies = match_bodies(viewer, list(conversations(viewer, public_ids).values()))
    return [bodies[one] for one in public_ids if one in bodies]


def unread_counts(viewer: int) -> Body:
    ((messages, notifications, likes),) = _badges.rows(viewer=viewer)
    return {"messages": min(int(messages), LARGEST_BADGE), "notifications": notifications, "likes": likes}
