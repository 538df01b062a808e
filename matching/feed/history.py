"""Keeps each person's seen filter in step with their decisions in SQL.

A filter that misses someone costs only time, because SQL rejects the card and the deal then adds them. So adds need
no outbox row, and a filter is built when it is first needed.
"""

from collections.abc import Sequence
from itertools import batched

from redis import Redis

from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.feed.seen import Bloom, SeenFilter

FORGOTTEN_AT_ONCE = 500

_everyone_seen = Statement("SELECT candidate_id FROM decisions_decision WHERE viewer_id = :viewer")


def seen_by(viewer: int) -> Bloom:
    bloom = SeenFilter(get_client(), viewer).read()
    return bloom if bloom and bloom.fill <= 1 else rebuild_filter(viewer)


def rebuild_filter(viewer: int) -> Bloom:
    return SeenFilter(get_client(), viewer).replace([one for (one,) in _everyone_seen.rows(viewer=viewer)])


def note_seen(viewer: int, candidates: Sequence[int]) -> None:
    SeenFilter(get_client(), viewer).add_soon(candidates, when_full=lambda: rebuild_filter(viewer))


def forget_filters(client: Redis, viewers: Sequence[int]) -> None:
    """For after a bulk change to these people's decisions."""
    for some in batched(viewers, FORGOTTEN_AT_ONCE, strict=False):
        client.unlink(*(SeenFilter(client, viewer).key for viewer in some))
