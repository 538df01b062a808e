"""What a member does with cards. SQL records it; Redis is told afterwards, and may be down."""

from collections.abc import Sequence
from contextlib import suppress

from redis import RedisError

from cmb import events
from cmb.redis.client import get_client
from matching.decisions import services
from matching.decisions.models import Match, Source, Verdict
from matching.feed import allowance, history
from matching.feed.deck import Deck, drop_unserved
from matching.feed.events import Swiped


def report_seen(viewer: int, candidates: Sequence[int]) -> None:
    deck, sources = Deck(get_client(), viewer), None
    with suppress(RedisError):
        sources = {card.candidate: card.source for card in deck.find(candidates)}
    services.record_seen(viewer, dict.fromkeys(candidates, Source.UNKNOWN) | (sources or {}))
    if sources is not None:  # Do not wait for a dead Redis twice.
        with suppress(RedisError):
            if sources:
                deck.take(list(sources))
            history.note_seen(viewer, candidates)


def decide(viewer: int, candidate: int, verdict: Verdict, note: str = "") -> Match | None:
    deck, found = Deck(get_client(), viewer), None
    with suppress(RedisError):
        found = deck.find([candidate])
    outcome = services.decide(
        viewer,
        candidate,
        verdict,
        source=found[0].source if found else Source.UNKNOWN,
        note=note,
        spend_like=allowance.like_spender(viewer) if verdict == Verdict.LIKE else None,
    )
    if outcome.is_new and found is not None:
        with suppress(RedisError):
            if found:
                deck.take([candidate])
            history.note_seen(viewer, [candidate])
            if outcome.awaiting:
                drop_unserved(get_client(), [candidate])  # So that their next cards include this admirer.
            events.publish(Swiped(viewer, liked=verdict == Verdict.LIKE))
    return outcome.match
