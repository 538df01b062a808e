from typing import Any

from rest_framework import serializers

from matching.decisions.models import Match
from matching.people.api.serializers import CardSerializer
from matching.people.cards import Card


class MatchSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    created_at = serializers.DateTimeField()
    profile = CardSerializer(help_text="The other person.")


class LikeSerializer(CardSerializer):
    """The card of someone who likes me."""

    liked_at = serializers.DateTimeField()
    note = serializers.CharField(allow_blank=True)


class LikePageSerializer(serializers.Serializer[Any]):
    results = LikeSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    count = serializers.IntegerField(min_value=0, help_text="Of all pages.")
    withheld = serializers.BooleanField(help_text="My plan shows only how many, so there are no results.")


def match_body(match: Match, card: Card) -> dict[str, Any]:
    return {"id": match.public_id, "created_at": match.created_at, "profile": card}
