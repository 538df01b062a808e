"""Counts of mutual friends, as members may see them."""

from collections.abc import Sequence

from django.conf import settings
from redis import RedisError

from cmb.redis.client import get_client
from matching.contacts.sets import ContactSets
from matching.people.cards import Card, cards_for


def mutual_friends(viewer: int, others: Sequence[int]) -> list[int]:
    """A count below the threshold is 0, since a count of one or two would tell who the friends are."""
    counts = ContactSets(get_client()).count_shared(viewer, others)
    threshold = settings.MUTUAL_FRIENDS_FROM
    return [count if count >= threshold else 0 for count in counts]


def full_cards(viewer: int, ids: Sequence[int]) -> dict[int, Card]:
    """`cards_for` with mutual friends, which are left at 0 while Redis is down."""
    cards = cards_for(viewer, ids)
    try:
        counts = mutual_friends(viewer, list(cards))
    except RedisError:
        counts = [0] * len(cards)
    return {one: card | {"mutual_friends": count} for (one, card), count in zip(cards.items(), counts, strict=True)}
