"""Telling an author of a hold, and warning those who wrote to a scammer."""

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext_lazy as _
from rest_framework.fields import CharField

from matching.chat import kinds, notifications
from matching.chat.models import Message, Notification
from matching.decisions.matches import matches_of
from matching.safety.events import Sanctioned
from matching.safety.models import Sanction, SanctionKind
from matching.screening import scammers
from matching.screening.events import Held, HoldClosed
from matching.screening.models import Hold, HoldStatus

HELD, REMOVED, SCAM_WARNING = "held", "removed", "scam_warning"

kinds.register(HELD, {"reason": CharField()}, mutable=False, body=_("Something of yours is waiting for a moderator."))
kinds.register(REMOVED, {"reason": CharField()}, mutable=False, body=_("A moderator removed something of yours."))
kinds.register(
    SCAM_WARNING,
    {"match": CharField(), "profile": CharField(help_text="The other person.")},
    mutable=False,
    body=_("Someone you wrote to was removed as a likely scammer. Send them no money, and trust none of their links."),
)


def tell_of_hold(event: Held) -> None:
    hold = Hold.objects.get(pk=event.hold)
    notifications.notify([hold.profile_id], HELD, hold.public_id, {"reason": hold.reason})


def tell_of_outcome(event: HoldClosed) -> None:
    hold = Hold.objects.get(pk=event.hold)
    Notification.objects.filter(owner=hold.profile_id, kind=HELD, key=hold.public_id).delete()
    if event.status == HoldStatus.UPHELD and (hold.text or hold.field):
        notifications.notify([hold.profile_id], REMOVED, hold.public_id, {"reason": hold.reason})


@transaction.atomic
def warn_of_scammer(event: Sanctioned) -> None:
    """The warning has no name, which may itself be the advertisement. Apps know the match."""
    if event.kind != SanctionKind.BAN:
        return
    sanction = Sanction.objects.select_related("profile").get(pk=event.sanction)
    if not scammers.is_ban_of_scammer(sanction):
        return
    to_them = Message.objects.filter(match__in=matches_of(event.profile)).exclude(sender=event.profile)
    for writer, match in to_them.values_list("sender", F("match__public_id")).distinct():
        notifications.notify([writer], SCAM_WARNING, match, {"match": match, "profile": sanction.profile.public_id})
