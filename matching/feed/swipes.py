"""What a member does with cards. SQL records it; Redis is told afterwards, and may be down."""

from collections.abc import Sequence
from contextlib import suppress

from redis import RedisError

from cmb import events
from cmb.redis import deferred
from cmb.redis.client import get_client
from cmb.redis.shards import is_cluster
from matching.decisions.models import Verdict
from matching.decisions.recording import Outcome, Swipe, record
from matching.feed import history, shown
from matching.feed.allowance import LIKE_LIMITS
from matching.feed.deck import Deck, make_room_for_admirer
from matching.feed.events import Swiped
from matching.people.access import find_ids
from matching.people.authentication import Caller, confirmed_id
from matching.people.tokens import Claim
from matching.screening import bursts, notes


def swipe(caller: Caller, swipes: Sequence[Swipe]) -> list[Outcome]:
    """Record them in one commit, within the member's allowances."""
    viewer = caller.viewer if isinstance(caller, Claim) else caller
    deck = Deck(get_client(), viewer)
    sources = shown.sources_of(caller, [one.profile for one in swipes]) if isinstance(caller, Claim) else None
    if sources is None:
        with suppress(RedisError):
            sources = deck.sources_served()
    flagged = _screen_notes(caller, swipes)
    screened = [one._replace(note="") if place in flagged else one for place, one in enumerate(swipes)]
    with deferred.together():
        outcomes = record(caller, screened, sources=sources or {}, limits=LIKE_LIMITS)
        if sources is not None or is_cluster(deck.client):  # Do not wait for a dead Redis twice.
            _tell_redis(deck, viewer, swipes, outcomes)
    for place, (candidate, reason) in flagged.items():
        if outcomes[place].is_new or (not outcomes[place].error and notes.went_missing(viewer, candidate)):
            notes.hold(viewer, candidate, swipes[place].note, reason)
    return outcomes


def _screen_notes(caller: Caller, swipes: Sequence[Swipe]) -> dict[int, tuple[int, str]]:
    """The recipient and the reason, by the place of each swipe whose note must be held."""
    written = [(place, one) for place, one in enumerate(swipes) if one.note and one.verdict == Verdict.LIKE]
    if not written:
        return {}
    author = confirmed_id(caller)  # Checks keep counts, which a forged token must not add to.
    return {
        place: (candidate, reason)
        for place, one in written
        for candidate in find_ids([one.profile])
        if (reason := notes.screen(author, candidate, one.note))
    }


def _tell_redis(deck: Deck, viewer: int, swipes: Sequence[Swipe], outcomes: Sequence[Outcome]) -> None:
    if gone := [one.candidate for one in outcomes if one.candidate and not one.error]:
        deck.take(gone)
        history.note_seen(viewer, gone)
    for one in outcomes:
        if one.awaiting and one.candidate:
            make_room_for_admirer(deck.client, one.candidate)
    # A queue that was kept offline comes all at once too, but has passes in it.
    if all(one.verdict != Verdict.PASS for one in swipes):
        liked = (outcome for one, outcome in zip(swipes, outcomes, strict=True) if one.verdict == Verdict.LIKE)
        bursts.count(deck.client, viewer, sum(outcome.is_new for outcome in liked))
    events.publish_many(
        Swiped(viewer, liked=one.verdict == Verdict.LIKE)
        for one, outcome in zip(swipes, outcomes, strict=True)
        if outcome.is_new and one.verdict != Verdict.SEEN
    )
