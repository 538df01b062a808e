"""Screening what is said to a match who has not written yet. Once they have, nothing is held."""

from cmb.errors import ConflictError
from matching.chat.models import Message
from matching.chat.reading import Body, Conversation
from matching.screening import checks, holds
from matching.screening.models import Hold, HoldKind, HoldStatus


def hold_if_flagged(conversation: Conversation, text: str, client_id: str) -> Body | None:
    """What to tell its sender, if it is held. It keeps its id when it is released."""
    if conversation.other_has_written:
        return None
    sender, recipient = conversation.pair
    reason = checks.reasons(checks.TEXT_CHECKS, checks.Text(sender, "opener", text, recipient))
    if not reason and conversation.viewer_is_held:
        reason = holds.WAITS_FOR_PROFILE
    if not reason or Message.objects.filter(match=conversation.match_id, sender=sender, client_id=client_id).exists():
        return None
    held = holds.hold(
        sender, HoldKind.MESSAGE, f"{recipient} {client_id}", recipient_id=recipient, text=text, reason=reason
    )
    if held is None:
        return None
    if held.text != text:
        raise ConflictError("This client_id was used for another text.", code="client_id_reused")
    return conversation.message_body((held.public_id, sender, client_id, text, False, held.created_at)) | {
        "is_held": True
    }


def withdraw(conversation: Conversation, public_id: str) -> bool:
    """Take back a held message, and say whether there was one. A repeat says so too."""
    held = Hold.objects.filter(profile=conversation.viewer, recipient=conversation.other, public_id=public_id)
    holds.close(held, HoldStatus.WITHDRAWN)
    return held.exists()
