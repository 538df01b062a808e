"""Telling a member that someone likes them. It is written by the like's own statement, and stores nothing of the card.

Who it was is looked up when the change is read, so a block, a ban or a change of plan since then holds.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from cmb import events
from cmb.sql import Statement
from cmb.steps import Results, Step
from matching.chat import changes, kinds
from matching.chat.events import Notified
from matching.chat.live import signals
from matching.chat.models import Change
from matching.chat.reading import Body, in_utc
from matching.contacts.mutual import full_cards
from matching.decisions import subjects
from matching.decisions.awaiting import AWAITING_LIKES_SQL
from matching.decisions.likes import LikeWrites
from matching.people.plans.terms import sees_likes_sql

KEPT_FOR = timedelta(days=30)
BATCH = 5000

# It replaces the last, so that likes have one entry in the inbox.
_NOTIFY = Step(
    "like_notification",
    "INSERT INTO chat_notification (public_id, owner_id, kind, key, data, created_at)"
    f" SELECT fresh_id, id, '{kinds.LIKE}', '', '{{}}', :now FROM admired WHERE true ORDER BY id"
    " ON CONFLICT (owner_id, kind, key) DO UPDATE SET public_id = excluded.public_id,"
    " created_at = excluded.created_at, read = false RETURNING id",
)
_awaiting = Statement(
    f"SELECT d.viewer_id, d.at, d.note, d.about, {sees_likes_sql(':viewer')} {AWAITING_LIKES_SQL}"
    " AND d.viewer_id IN INTEGERS(:likers)"
)
# It waits for nobody: a transaction that holds counters would deadlock with a like that holds this row.
_withdraw = Statement(
    "DELETE FROM chat_notification WHERE id IN (SELECT id FROM chat_notification"
    f" WHERE owner_id = :viewer AND kind = '{kinds.LIKE}' AND key = '' FOR UPDATE SKIP LOCKED)"
    f" AND (SELECT 1 {AWAITING_LIKES_SQL} LIMIT 1) IS NULL"
)


def _parameters() -> dict[str, Any]:
    return {"micros": changes.clock()}


def _announce(admired: Sequence[int], results: Results) -> None:
    signals.wake(admired)
    events.publish(Notified(tuple(notification for (notification,) in results[_NOTIFY.name]), kinds.LIKE))


WRITES = LikeWrites((_NOTIFY, *changes.LIKE_STEPS), _parameters, _announce)


def change_fields(viewer: int, likers: Sequence[int]) -> dict[int, Body]:
    """For those of the likers who are still in the viewer's `likes/`. A plan may withhold who they are."""
    rows = _awaiting.rows(viewer=viewer, likers=likers) if likers else []
    if not any(is_shown for *_, is_shown in rows):
        return {liker: {} for liker, *_ in rows}
    cards = full_cards(viewer, [liker for liker, *_ in rows])
    own = subjects.own_card(viewer) if any(about for *_, about, _ in rows) else {}
    return {
        liker: {"like": cards[liker] | {"liked_at": in_utc(at), "note": note} | subjects.describe(about, own)}
        for liker, at, note, about, _ in rows
        if liker in cards
    }


def withdraw_if_answered(member: int) -> None:
    """The notification goes once no like awaits them."""
    _withdraw.rows(viewer=member)


def drop_old_changes() -> None:
    """A change's number is at least its time."""
    before = changes.clock() - KEPT_FOR // timedelta(microseconds=1)
    old = Change.objects.filter(liker__isnull=False, number__lt=before)
    while found := list(old.values_list("pk", flat=True)[:BATCH]):
        Change.objects.filter(pk__in=found).delete()
