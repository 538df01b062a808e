"""Delivering a held note or message that a moderator has released."""

from contextlib import suppress

from django.db import transaction

from cmb.errors import ConflictError, NotFoundError
from cmb.sql import lock_pair
from matching.chat import messages
from matching.decisions.models import Decision, MatchSide, Verdict
from matching.screening.events import HoldClosed
from matching.screening.models import SENT, Hold, HoldKind, HoldStatus


@transaction.atomic
def deliver(closed: HoldClosed) -> None:
    """A note goes back on its like, or becomes a message if the two have matched since."""
    held = Hold.objects.filter(pk=closed.hold, status=HoldStatus.RELEASED, kind__in=SENT).first()
    if held is None or held.recipient_id is None:
        return
    lock_pair(held.profile_id, held.recipient_id)
    side = MatchSide.objects.filter(owner=held.profile_id, other=held.recipient_id)
    if match := side.values_list("match__public_id", flat=True).first():
        client_id = held.key.partition(" ")[2] or held.public_id
        with suppress(NotFoundError, ConflictError):
            messages.send_message(held.profile_id, match, text=held.text, client_id=client_id, released=held.public_id)
    elif held.kind == HoldKind.NOTE:
        like = Decision.objects.filter(viewer=held.profile_id, candidate=held.recipient_id, verdict=Verdict.LIKE)
        like.update(note=held.text)
