"""Sending messages, taking them back and marking them read: in SQL, under the lock that an unmatch takes too."""

from datetime import timedelta

import msgspec
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from cmb import events
from cmb.errors import ConflictError, NotFoundError
from cmb.sql import Statement, pair_lock, timestamp
from cmb.steps import Step, Steps
from matching.chat import changes, kinds, notifications, openers
from matching.chat.events import MessageRetracted, MessageSent, Notified
from matching.chat.live import signals
from matching.chat.models import ChangeKind, Message, Notification, Thread
from matching.chat.reading import MESSAGE_SQL, Body, Conversation, find_conversation, in_utc
from matching.people.models import new_public_id

PREVIEW_LENGTH = 100

# `cmb.sql.lock_pair`, without a round trip to learn the pair.
_lock_match = pair_lock(
    "low_id", "high_id", "FROM decisions_match WHERE public_id = :match AND :member IN (low_id, high_id)"
)
_send = Steps(
    Step(
        "said",
        "INSERT INTO chat_message (public_id, match_id, sender_id, client_id, text, created_at)"
        " VALUES (:public_id, :match_id, :sender, :client_id, :text, :at)"
        " ON CONFLICT (match_id, sender_id, client_id) DO NOTHING RETURNING id, created_at",
        "id created_at",
    ),
    Step(
        "threads",
        "INSERT INTO chat_thread (match_id, owner_id, other_id, unread, last_message_id, last_at)"
        " SELECT :match_id, sides.*, said.* FROM (VALUES (:sender, :recipient, 0), (:recipient, :sender, 1)) sides,"
        " said WHERE true ON CONFLICT (match_id, owner_id) DO UPDATE SET last_message_id = excluded.last_message_id,"
        " last_at = excluded.last_at, unread = chat_thread.unread + excluded.unread RETURNING id",
    ),
    # It replaces the last, so that a conversation has one entry in the inbox.
    Step(
        "notification",
        "INSERT INTO chat_notification (public_id, owner_id, kind, key, data, created_at)"
        f" SELECT :news_id, :recipient, '{kinds.MESSAGE}', :match, :news, created_at FROM said WHERE true"
        " ON CONFLICT (owner_id, kind, key) DO UPDATE SET public_id = excluded.public_id, data = excluded.data,"
        " created_at = excluded.created_at, read = false RETURNING id",
    ),
    *changes.MESSAGE_STEPS,
    lock=None,
)
_sent_before = Statement(
    f"SELECT {MESSAGE_SQL} FROM chat_message g WHERE match_id = :match AND sender_id = :sender"
    " AND client_id = :client_id"
)
_time_of = Statement("SELECT created_at FROM chat_message WHERE public_id = :message AND match_id = :match")
_move_mark = Statement(
    "UPDATE chat_thread SET read_until = :until, unread = (SELECT COUNT(*) FROM chat_message"
    " WHERE match_id = :match AND created_at > :until AND sender_id <> :reader AND retracted_at IS NULL)"
    " WHERE match_id = :match AND owner_id + 0 = :reader"  # As in `reading`.
    " AND (read_until IS NULL OR read_until < :until) RETURNING unread"
)


@transaction.atomic
def send_message(sender: int, match: str, *, text: str, client_id: str, released: str = "") -> tuple[Body, bool]:
    """Takes the match's public id. Returns the message and whether it is new; a repeat of `client_id` is not.

    `released` is the id of a message that was held, which is not screened again.
    """
    conversation = _locked(sender, match)
    if not released and (held := openers.hold_if_flagged(conversation, text, client_id)):
        return held, True
    at = timezone.now()
    if last_at := conversation.last_at:
        at = max(at, last_at + timedelta(microseconds=1))  # Servers' clocks differ, and read marks are times.
    public_id = released or new_public_id()
    about = {"match": match, "profile": conversation.viewer_public_id, "name": conversation.viewer_name}
    written = _send.run(
        match=match,
        match_id=conversation.match_id,
        sender=sender,
        recipient=conversation.other,
        public_id=public_id,
        client_id=client_id,
        text=text,
        at=timestamp(at),
        micros=changes.clock(),
        news_id=new_public_id(),
        news=msgspec.json.encode(about | {"message": public_id, "preview": text[:PREVIEW_LENGTH]}).decode(),
    )
    for (message, _), (notification,) in zip(written["said"], written["notification"], strict=True):
        events.publish(Notified((notification,), kinds.MESSAGE))
        events.publish(MessageSent(message, conversation.match_id, sender, conversation.other))
        signals.wake(conversation.pair)
        return conversation.message_body((public_id, sender, client_id, text, False, at)), True
    (earlier,) = _sent_before.rows(match=conversation.match_id, sender=sender, client_id=client_id)
    if earlier[3] != text:
        raise ConflictError("This client_id was used for another text.", code="client_id_reused")
    return conversation.message_body(earlier), False


@transaction.atomic
def retract_message(sender: int, match: str, public_id: str) -> None:
    """Neither person is shown its text again, but a report still copies it. A repeat does nothing."""
    conversation = _locked(sender, match)
    theirs = Message.objects.filter(match=conversation.match_id, sender=sender)
    message = theirs.filter(public_id=public_id).first()
    if message is None:
        if openers.withdraw(conversation, public_id):
            return
        raise NotFoundError("You sent no such message in this conversation.")
    if not theirs.filter(pk=message.pk, retracted_at=None).update(retracted_at=timezone.now()):
        return
    standing = theirs.filter(retracted_at=None).order_by("created_at", "pk")
    read_until = in_utc(conversation.their_read_until)
    if read_until is None or read_until < message.created_at:
        Thread.objects.filter(match=conversation.match_id, owner=conversation.other).update(unread=F("unread") - 1)
    _replace_preview(conversation, public_id, standing.filter(created_at__gt=read_until) if read_until else standing)
    events.publish(MessageRetracted(message.pk, conversation.match_id, sender, conversation.other))
    changes.record(changes.for_both(conversation.pair, ChangeKind.RETRACT, match, message.pk))


def _replace_preview(conversation: Conversation, retracted: str, unread: QuerySet[Message]) -> None:
    """A notification that quotes the retracted message quotes the newest unread one instead, or goes."""
    inbox = Notification.objects.filter(owner=conversation.other, kind=kinds.MESSAGE, key=conversation.public_id)
    if quoting := inbox.filter(data__message=retracted).first():
        if newest := unread.last():
            inbox.update(data=quoting.data | {"message": newest.public_id, "preview": newest.text[:PREVIEW_LENGTH]})
        else:
            inbox.delete()


@transaction.atomic
def mark_read(reader: int, match: str, *, message: str | None = None) -> Body:
    """Mark all up to a message as read, or all there is. A mark never moves back."""
    conversation = _locked(reader, match)
    until = conversation.last_at
    if message:
        found = _time_of.rows(message=message, match=conversation.match_id)
        if not found:
            raise NotFoundError("This conversation has no such message.")
        until = in_utc(found[0][0])
    moved = _move_mark.rows(match=conversation.match_id, reader=reader, until=timestamp(until)) if until else []
    if moved:
        conversation.my_read_until, conversation.unread = until, moved[0][0]
    if not conversation.unread:
        notifications.mark_match_read(reader, match)
    if moved:
        changes.drop_outdated(ChangeKind.READ, [match])
        changes.record(changes.for_both(conversation.pair, ChangeKind.READ, match))
    return conversation.marks_body()


def _locked(member: int, match: str) -> Conversation:
    _lock_match.take(match=match, member=member)
    return find_conversation(member, match)
