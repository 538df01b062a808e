"""What a match's start and end, a changed card and a moderator's sanction do to a conversation."""

from datetime import timedelta

from django.db import transaction

from cmb.sql import Statement
from matching.chat import changes, jobs, kinds, likes, notifications
from matching.chat.changes import Entry
from matching.chat.importing import open_conversations
from matching.chat.models import Change, ChangeKind, Thread
from matching.decisions.events import MatchEvent
from matching.decisions.models import Match, MatchSide
from matching.people.events import CardChanged
from matching.safety.events import BarChanged, Sanctioned
from matching.safety.models import Sanction, SanctionKind

# Whoever unmatches first must not take the evidence with them.
ENDED_KEPT_FOR = timedelta(days=90)

_SIDES_SQL = """FROM decisions_matchside s JOIN decisions_match m ON m.id = s.match_id
    JOIN people_profile owner ON owner.id = s.owner_id"""
_sides_of_match = Statement(
    f"SELECT s.other_id, m.public_id, owner.public_id, owner.name {_SIDES_SQL} WHERE s.match_id = :match"
    " ORDER BY s.other_id"
)
_sides_of_member = Statement(
    f"SELECT s.other_id, m.public_id {_SIDES_SQL} WHERE s.owner_id = :member AND owner.status IN ('active', 'paused')"
)
_drop_old_cards = Statement(
    f"DELETE FROM chat_change WHERE match IN TEXTS(:matches) AND kind = '{ChangeKind.PROFILE}' AND owner_id <> :member"
)


def begin(event: MatchEvent) -> None:
    for member, match, public_id, name in _sides_of_match.rows(match=event.match):
        notifications.notify([member], kinds.MATCH, match, {"match": match, "profile": public_id, "name": name})
        likes.withdraw_if_answered(member)
    open_conversations([event.match])


def end(event: MatchEvent) -> None:
    match = Match.objects.get(pk=event.match)
    pair = (match.low_id, match.high_id)
    had_messages, _by_model = Thread.objects.filter(match=match).delete()
    if had_messages:
        jobs.drop_messages.enqueue_durably(str(match.pk), delay=ENDED_KEPT_FOR)
    for owner in pair:
        notifications.withdraw(owner, match.public_id)
    Change.objects.filter(match=match.public_id).delete()
    changes.record(changes.for_both(pair, ChangeKind.UNMATCH, match.public_id))


def hide_or_restore(event: BarChanged) -> None:
    """To the other people a ban looks like an unmatch, and its lifting brings the match back."""
    sides = list(MatchSide.objects.filter(owner=event.profile).values_list("other", "match__public_id"))
    if event.barred:
        for other, match in sides:
            notifications.withdraw(other, match)
    steps = [ChangeKind.UNMATCH] if event.barred else [ChangeKind.MATCH, ChangeKind.HISTORY]
    changes.record([Entry(other, kind, match) for other, match in sides for kind in steps])


@transaction.atomic
def show_new_card(event: CardChanged) -> None:
    """Each of the member's matches has one such entry, which a later one replaces."""
    if told := _sides_of_member.rows(member=event.profile):
        _drop_old_cards.rows(matches=[match for _, match in told], member=event.profile)
        changes.record([Entry(other, ChangeKind.PROFILE, match) for other, match in told])


def deliver_warning(event: Sanctioned) -> None:
    if event.kind == SanctionKind.WARNING:
        data = {"reason": Sanction.objects.get(pk=event.sanction).reason}
        notifications.notify([event.profile], kinds.WARNING, str(event.sanction), data)
