"""Writing to each member's log of changes.

PostgreSQL commits ids out of order, so a cursor over them could pass a row that is yet to appear. Here each member has
a counter whose row stays locked until the commit: whoever sees number n sees every lower one.

A counter also jumps to the present time in microseconds. After the database goes back to a backup, new changes then
still come after the cursors that apps hold.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cmb.clock import microseconds
from cmb.sql import Statement, insert_many
from cmb.steps import Step
from matching.chat.live import signals
from matching.chat.models import Change, ChangeKind

_STEP = 2**24
_TAKE_NUMBERS = (
    "INSERT INTO chat_changecounter (member, last) {}"
    " ON CONFLICT (member) DO UPDATE SET last = excluded.last"
    " + CASE WHEN chat_changecounter.last > :micros THEN chat_changecounter.last - :micros ELSE 0 END"
    " RETURNING member AS id, last"
)
# Each listed value is a member and their count of new changes in one number, so that the statement has one list.
_take_numbers = Statement(
    _TAKE_NUMBERS.format(f"SELECT value / {_STEP}, :micros + value % {_STEP} FROM INTEGERS(:counts) WHERE true")
)
_drop_outdated = Statement("DELETE FROM chat_change WHERE match IN TEXTS(:matches) AND kind = :kind")

# `record`, for the message that the step `said` wrote in `:match`, for the two `sides`, at `:micros`.
MESSAGE_STEPS = (
    Step(
        "numbered",
        _TAKE_NUMBERS.format("SELECT owner, :micros + 1 FROM sides WHERE true ORDER BY owner"),
        "id last",
    ),
    Step(
        "logged",
        "INSERT INTO chat_change (owner_id, number, kind, match, message_id)"
        f" SELECT numbered.id, last, '{ChangeKind.MESSAGE}', :match, said.id FROM numbered, said RETURNING id",
    ),
)
# The same for likes by `:viewer`. See `matching.decisions.likes`. The counters of those who are about to match are
# taken here too, so that the transaction locks all of its counters in one order.
LIKE_STEPS = (
    Step(
        "like_numbered",
        _TAKE_NUMBERS.format(
            "SELECT id, :micros + 1 FROM (SELECT id FROM admired UNION SELECT id FROM matching) told"
            " WHERE true ORDER BY id"
        ),
        "id last",
    ),
    Step(
        "like_logged",
        "INSERT INTO chat_change (owner_id, number, kind, match, liker_id)"
        f" SELECT n.id, last, '{ChangeKind.LIKE}', '', :viewer FROM like_numbered n, admired"
        " WHERE n.id = admired.id RETURNING id",
    ),
)


class Entry(NamedTuple):
    owner: int
    kind: ChangeKind
    match: str
    message: int | None = None


def clock() -> int:
    return microseconds()


def record(entries: Sequence[Entry]) -> None:
    """Append to the owners' logs. Call it once, as a transaction's last step: locks taken in one order cannot cross."""
    if not entries:
        return
    left = Counter(entry.owner for entry in entries)
    counts = [owner * _STEP + count for owner, count in sorted(left.items())]
    last = dict(_take_numbers.rows(counts=counts, micros=clock()))
    rows = []
    for owner, kind, match, message in entries:
        left[owner] -= 1
        rows.append((owner, last[owner] - left[owner], kind.value, match, message))
    insert_many(Change, ("owner_id", "number", "kind", "match", "message_id"), rows)
    signals.wake(left)


def for_both(pair: Sequence[int], kind: ChangeKind, match: str, message: int | None = None) -> list[Entry]:
    return [Entry(owner, kind, match, message) for owner in pair]


def drop_outdated(kind: ChangeKind, matches: Sequence[str]) -> None:
    """Remove entries that newer ones for both people are about to replace, so that logs grow only with messages."""
    _drop_outdated.rows(kind=kind.value, matches=matches)
