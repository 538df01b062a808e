"""Reading members' logs of changes. Many logs take no more statements than one, cards apart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db import connection

from cmb.sql import Statement
from matching.chat import likes
from matching.chat.models import ChangeKind
from matching.chat.reading import MESSAGE_SQL, Body, Conversation, conversations_of_many, match_bodies


class Position(NamedTuple):
    viewer: int
    after: int


class ChangePage(NamedTuple):
    changes: list[Body]
    last_number: int
    has_more: bool


# Each listed value is a position as text, so that the statement has one list.
_ONWARD = (
    "FROM chat_change WHERE owner_id = CAST(substr(value, 20) AS integer)"
    " AND number > CAST(substr(value, 1, 19) AS bigint) ORDER BY number LIMIT :limit"
)
_CHANGES = (
    f"SELECT value, h.number, h.kind, h.match, h.liker_id, {MESSAGE_SQL} FROM TEXTS(:positions) CROSS JOIN {{}}"
    " LEFT JOIN chat_message g ON g.id = h.message_id {} ORDER BY h.number"
)
_changes = {
    "postgresql": Statement(_CHANGES.format(f"LATERAL (SELECT * {_ONWARD}) h", "")),
    "sqlite": Statement(_CHANGES.format("chat_change h", f"WHERE h.id IN (SELECT id {_ONWARD})")),
}
_behind = Statement(f"SELECT value FROM TEXTS(:positions) WHERE (SELECT number {_ONWARD}) IS NOT NULL")


def _by_text(positions: Iterable[Position]) -> dict[str, Position]:
    return {f"{one.after:019}{one.viewer}": one for one in positions}


def behind(positions: Iterable[Position]) -> set[Position]:
    """Those after which there is something to read."""
    listed = _by_text(positions)
    return {listed[text] for (text,) in _behind.rows(positions=list(listed), limit=1)}


def read_pages(positions: Iterable[Position], limit: int) -> dict[Position, ChangePage]:
    listed, found = _by_text(positions), defaultdict(list)
    for row in _changes[connection.vendor].rows(positions=list(listed), limit=limit + 1):
        found[listed[row[0]]].append(row[1:])
    live = conversations_of_many({(one.viewer, row[2]) for one, rows in found.items() for row in rows if row[2]})
    pages = {one: ChangePage([], one.after, False) for one in listed.values()}
    for one, rows in found.items():
        page = rows[:limit]
        pages[one] = ChangePage(_describe(one.viewer, page, live[one.viewer]), page[-1][0], len(rows) > limit)
    return pages


def _describe(viewer: int, rows: Sequence[Sequence[Any]], live: Mapping[str, Conversation]) -> list[Body]:
    """Entries about a match that has since gone are left out: its `unmatch` follows. So are likes that have lapsed."""
    with_cards = {row[2] for row in rows if row[1] in (ChangeKind.MATCH, ChangeKind.PROFILE)}
    matches = match_bodies(viewer, [live[match] for match in with_cards if match in live])
    admirers = likes.change_fields(viewer, [row[3] for row in rows if row[3]])
    changes = []
    for _, kind, match, liker, *message in rows:
        change = {"type": kind, "match_id": match or None}
        if kind == ChangeKind.UNMATCH or (kind == ChangeKind.HISTORY and match in live):
            changes.append(change)
        elif kind in (ChangeKind.MESSAGE, ChangeKind.RETRACT) and match in live:
            changes.append(change | {"message": live[match].message_body(message), "read": live[match].marks_body()})
        elif kind == ChangeKind.READ and match in live:
            changes.append(change | {"read": live[match].marks_body()})
        elif kind == ChangeKind.MATCH and match in matches:
            changes.append(change | {"match": matches[match]})
        elif kind == ChangeKind.PROFILE and match in matches:
            changes.append(change | {"profile": matches[match]["profile"]})
        elif kind == ChangeKind.LIKE and liker in admirers:
            changes.append(change | admirers[liker])
    return changes
