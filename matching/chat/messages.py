"""Sending messages, taking them back and marking them read: in SQL, under the lock that an unmatch takes too."""

from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from cmb import events, throttling
from cmb.errors import ConflictError, NotFoundError
from cmb.sql import Statement, pair_lock, timestamp
from cmb.steps import Results, Step, Steps
from cmb.throttling import Throttle
from matching.chat import changes, kinds, notifications, openers
from matching.chat.events import MessageRetracted, MessageSent, Notified
from matching.chat.live import signals
from matching.chat.models import ChangeKind, Message, Notification, Thread
from matching.chat.push import services as push_services
from matching.chat.reading import MESSAGE_SQL, Body, Conversation, find_conversation, in_utc
from matching.people.access import REACHABLE_SQL
from matching.people.authentication import Caller, caller_parameters, caller_sql, confirm_caller
from matching.people.models import new_public_id
from matching.people.tokens import Claim

PREVIEW_LENGTH = 100

# `cmb.sql.lock_pair`, without a round trip to learn the pair.
_lock_match = pair_lock(
    "low_id", "high_id", "FROM decisions_match WHERE public_id = :match AND :member IN (low_id, high_id)"
)
SENDING = Throttle("messages", 120, timedelta(minutes=1), durable=True)

_TALK = Step(
    "talk",
    f"""SELECT m.id, v.public_id, v.name, c.id, c.public_id, v.held,
        (SELECT 1 FROM chat_message WHERE match_id = m.id AND sender_id = c.id AND client_id > '' LIMIT 1) IS NOT NULL,
        (SELECT last_at FROM chat_thread WHERE match_id = m.id AND owner_id + 0 = v.id)
    FROM member CROSS JOIN decisions_match m CROSS JOIN people_profile v CROSS JOIN people_profile c
    WHERE m.public_id = CAST(:match AS varchar) AND m.ended_at IS NULL
    AND v.id = member.id AND v.status IN ('active', 'paused')
    AND c.id = CASE v.id WHEN m.low_id THEN m.high_id WHEN m.high_id THEN m.low_id END AND {REACHABLE_SQL}""",
    "match_id sender_public_id name recipient recipient_public_id held is_answered last_at",
)
_WRITES = (
    # Read marks are times, so a message must be later than the last.
    Step(
        "said",
        """INSERT INTO chat_message (public_id, match_id, sender_id, client_id, text, created_at)
        SELECT :public_id, match_id, :viewer, :client_id, :text, :at FROM talk
        WHERE (is_answered OR :is_screened) AND (last_at IS NULL OR last_at < :at)
        AND NOT EXISTS (SELECT 1 FROM counted WHERE used > :most)
        ON CONFLICT (match_id, sender_id, client_id) DO NOTHING RETURNING id, created_at""",
        "id created_at",
    ),
    Step(
        "sides",
        "SELECT member.id, recipient, 0 FROM member, talk, said"
        " UNION ALL SELECT recipient, member.id, 1 FROM member, talk, said",
        "owner other unread",
        is_returned=False,
    ),
    Step(
        "threads",
        "INSERT INTO chat_thread (match_id, owner_id, other_id, unread, last_message_id, last_at)"
        " SELECT talk.match_id, sides.*, said.* FROM talk, sides, said WHERE true"
        " ON CONFLICT (match_id, owner_id) DO UPDATE SET last_message_id = excluded.last_message_id,"
        " last_at = excluded.last_at, unread = chat_thread.unread + excluded.unread RETURNING id",
    ),
    # It replaces the last, so that a conversation has one entry in the inbox.
    Step(
        "notification",
        f"""INSERT INTO chat_notification (public_id, owner_id, kind, key, data, created_at)
        SELECT :news_id, recipient, '{kinds.MESSAGE}', :match, JSON_OBJECT(
            'match', CAST(:match AS varchar), 'profile', sender_public_id,
            'name', CASE WHEN held THEN substr(name, 1, 1) ELSE name END,
            'message', CAST(:public_id AS varchar), 'preview', CAST(:preview AS text)
        ), created_at FROM talk, said WHERE true
        ON CONFLICT (owner_id, kind, key) DO UPDATE SET public_id = excluded.public_id, data = excluded.data,
            created_at = excluded.created_at, read = false RETURNING id""",
    ),
    *changes.MESSAGE_STEPS,
)


def _sending(*, by_token: bool) -> Steps:
    caller = caller_sql(by_token=by_token)
    member = Step("member", f"SELECT v.id, {caller.is_noted} FROM {caller.source}", "id is_noted")
    counted = Step("counted", throttling.COUNT_SQL.format("FROM member WHERE :is_counted"), "used ends")
    pair = f"FROM {caller.source}, decisions_match m WHERE m.public_id = :match AND v.id IN (low_id, high_id)"
    return Steps(member, counted, _TALK, *_WRITES, lock=pair_lock("low_id", "high_id", pair))


_send_by_token, _send_by_key = _sending(by_token=True), _sending(by_token=False)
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


def send_message(sender: Caller, match: str, *, text: str, client_id: str, released: str = "") -> tuple[Body, bool]:
    """Takes the match's public id. Returns the message and whether it is new; a repeat of `client_id` is not.

    `released` is the id of a message that was held, which is not screened again. Only a token's messages are throttled.
    """
    at, public_id, is_screened = timezone.now(), released or new_public_id(), bool(released)
    message = {"match": match, "public_id": public_id, "client_id": client_id, "text": text}
    is_counted = isinstance(sender, Claim)
    # Most messages need one turn. An opener is screened, and one that was overtaken gets a later time.
    while True:
        results = _try_to_send(sender, at=timestamp(at), is_screened=is_screened, is_counted=is_counted, **message)
        confirm_caller(sender, results["member"])
        for used, ends in results["counted"]:
            SENDING.check(used, ends)
        if not results["talk"]:
            raise NotFoundError()
        conversation, is_counted = _conversation(results, match, at), False
        if results["said"]:
            return conversation.message_body((public_id, conversation.viewer, client_id, text, False, at)), True
        if not (is_screened or conversation.other_has_written):
            if held := openers.hold_if_flagged(conversation, text, client_id):
                return held, True
            is_screened = True
        elif (last := results["talk"][0][-1]) and at <= (last_at := datetime.fromisoformat(last).replace(tzinfo=UTC)):
            at = max(timezone.now(), last_at + timedelta(microseconds=1))  # Servers' clocks differ.
        else:
            return _repeat(conversation, text, client_id)


def _try_to_send(sender: Caller, **parameters: Any) -> Results:
    parameters |= caller_parameters(sender)
    viewer = parameters["viewer"]
    parameters |= SENDING.parameters(viewer) | {"most": SENDING.limit, "micros": changes.clock()}
    parameters |= {"news_id": new_public_id(), "preview": parameters["text"][:PREVIEW_LENGTH]}
    steps = _send_by_token if isinstance(sender, Claim) else _send_by_key
    with transaction.atomic() if _others_write_too() else nullcontext():
        results = steps.run(**parameters)
        for (message, _), (notification,) in zip(results["said"], results["notification"], strict=True):
            match_id, _, _, recipient, *_ = results["talk"][0]
            events.publish(Notified((notification,), kinds.MESSAGE))
            events.publish(MessageSent(message, match_id, viewer, recipient))
            signals.wake((viewer, recipient))
    return results


def _others_write_too() -> bool:
    """Whether a push or a subscriber must share the message's commit."""
    is_pushed = settings.PUSH_WEBHOOK_URL or push_services.configured()
    return (
        bool(is_pushed) or events.needs_transaction(MessageSent) or events.needs_transaction(Notified, but="chat.push")
    )


def _conversation(results: Results, match: str, at: datetime) -> Conversation:
    """Its people, without its marks and its last message."""
    match_id, public_id, name, other, other_public_id, held, is_answered, _ = results["talk"][0]
    people = results["member"][0][0], public_id, name, other, other_public_id
    return Conversation(match_id, match, at, *people, 0, None, None, bool(held), bool(is_answered), ())


def _repeat(conversation: Conversation, text: str, client_id: str) -> tuple[Body, bool]:
    (earlier,) = _sent_before.rows(match=conversation.match_id, sender=conversation.viewer, client_id=client_id)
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
