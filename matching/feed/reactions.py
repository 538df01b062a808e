"""What a member does with cards. SQL records it; Redis is told afterwards, and may be down."""

from collections.abc import Sequence
from contextlib import suppress

from django.db import DatabaseError
from django.dispatch import Signal
from redis import RedisError

from cmb.errors import ThrottledError
from cmb.redis.client import get_client
from matching.decisions import services
from matching.decisions.models import Match, Source, Verdict
from matching.feed import allowance, history
from matching.feed.deck import Deck, drop_unserved

# Sent with `viewer`, `candidate` and `verdict` after a new decision is committed, unless Redis is down.
decided = Signal()


def report_seen(viewer: int, candidates: Sequence[int]) -> None:
    sources = None
    with suppress(RedisError):
        sources = {card.candidate: card.source for card in Deck(get_client(), viewer).take(candidates)}
    services.record_seen(viewer, dict.fromkeys(candidates, Source.UNKNOWN) | (sources or {}))
    if sources is not None:  # Do not wait for a dead Redis twice.
        with suppress(RedisError):
            history.note_seen(viewer, candidates)


def decide(viewer: int, candidate: int, verdict: Verdict, note: str = "") -> Match | None:
    deck, taken = Deck(get_client(), viewer), None
    with suppress(RedisError):
        taken = deck.take([candidate])
    try:
        outcome = services.decide(
            viewer,
            candidate,
            verdict,
            source=taken[0].source if taken else Source.UNKNOWN,
            note=note,
            spend_like=allowance.like_spender(viewer) if verdict == Verdict.LIKE else None,
        )
    except (ThrottledError, DatabaseError):
        with suppress(RedisError):
            for card in taken or ():  # It is still to be decided on.
                deck.put_first(card)
        raise
    if outcome.is_new and taken is not None:
        with suppress(RedisError):
            history.note_seen(viewer, [candidate])
            if outcome.awaiting:
                drop_unserved(get_client(), [candidate])  # So that their next cards include this admirer.
            decided.send(None, viewer=viewer, candidate=candidate, verdict=verdict)
    return outcome.match
