from typing import Any

from rest_framework import serializers

from cmb.api.input import BodySerializer
from matching.decisions.models import Match
from matching.people.api.serializers import CardSerializer, PhotoSerializer, PromptSerializer
from matching.people.cards import Card


class MatchSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    created_at = serializers.DateTimeField()
    profile = CardSerializer(help_text="The other person.")


class LikeSerializer(CardSerializer):
    """The card of someone who likes me, or whom I like."""

    liked_at = serializers.DateTimeField()
    note = serializers.CharField(allow_blank=True)
    liked_photo = PhotoSerializer(allow_null=True, help_text="The photo that the like names, while it is on show.")
    liked_prompt = PromptSerializer(allow_null=True, help_text="The prompt that the like names, while it is on show.")


class LikePageSerializer(serializers.Serializer[Any]):
    results = LikeSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    count = serializers.IntegerField(min_value=0, help_text="Of all pages.")
    withheld = serializers.BooleanField(help_text="My plan shows only how many, so there are no results.")


class LookAgainSerializer(BodySerializer):
    decisions = serializers.ListField(
        child=serializers.ChoiceField(["seen", "pass"]),
        min_length=1,
        max_length=2,
        default=["seen", "pass"],
        help_text="Whom to bring back: those whom I only saw, those whom I passed, or both.",
    )


def match_body(match: Match, card: Card) -> dict[str, Any]:
    return {"id": match.public_id, "created_at": match.created_at, "profile": card}
