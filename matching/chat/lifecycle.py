"""What a match's start and end, and a moderator's sanction, do to a conversation. All of it is in their transaction."""

from datetime import timedelta
from typing import Any

from django.dispatch import receiver

from cmb.queue.jobs import job
from matching.chat import changes, notifications
from matching.chat.changes import Entry
from matching.chat.importing import open_conversations
from matching.chat.models import Change, ChangeKind, Message, NotificationKind, Thread
from matching.decisions.matches import match_ended, match_made
from matching.decisions.models import Match, MatchSide
from matching.people.models import Profile
from matching.safety.models import Sanction, SanctionKind
from matching.safety.sanctions import sanctioned, standing_changed

# Whoever unmatches first must not take the evidence with them.
ENDED_KEPT_FOR = timedelta(days=90)


@receiver(match_made)
def begin(match: Match, **_: Any) -> None:
    pair = (match.low_id, match.high_id)
    for other, public_id, name in Profile.objects.filter(pk__in=pair).values_list("pk", "public_id", "name"):
        about = {"match": match.public_id, "profile": public_id, "name": name}
        notifications.notify([sum(pair) - other], NotificationKind.MATCH, match.public_id, about)
    open_conversations([match.pk])


@receiver(match_ended)
def end(match: Match, **_: Any) -> None:
    pair = (match.low_id, match.high_id)
    had_messages, _by_model = Thread.objects.filter(match=match).delete()
    if had_messages:
        drop_messages.enqueue_durably(str(match.pk), delay=ENDED_KEPT_FOR)
    for owner in pair:
        notifications.withdraw(owner, match.public_id)
    Change.objects.filter(match=match.public_id).delete()
    changes.record(changes.for_both(pair, ChangeKind.UNMATCH, match.public_id))


@job("chat.drop_ended")
def drop_messages(match_id: str) -> None:
    Message.objects.filter(match=int(match_id), match__ended_at__isnull=False).delete()


@receiver(standing_changed)
def hide_or_restore(profile_id: int, barred: bool, **_: Any) -> None:
    """To the other people a ban looks like an unmatch, and its lifting brings the match back."""
    sides = list(MatchSide.objects.filter(owner=profile_id).values_list("other", "match__public_id"))
    if barred:
        for other, match in sides:
            notifications.withdraw(other, match)
    kinds = [ChangeKind.UNMATCH] if barred else [ChangeKind.MATCH, ChangeKind.HISTORY]
    changes.record([Entry(other, kind, match) for other, match in sides for kind in kinds])


@receiver(sanctioned)
def deliver_warning(sanction: Sanction, **_: Any) -> None:
    if sanction.kind == SanctionKind.WARNING:
        data = {"reason": sanction.reason}
        notifications.notify([sanction.profile_id], NotificationKind.WARNING, str(sanction.pk), data)
