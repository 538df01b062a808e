from typing import Any

from rest_framework import serializers

from cmb.api.input import BodySerializer
from matching.decisions.api.serializers import MatchSerializer
from matching.feed import allowance
from matching.people.api.serializers import CardSerializer, ProfileReferenceSerializer, PublicIdField
from matching.people.models import Profile
from matching.people.validators import LONGEST_IN_PROMPT

MOST_SEEN_AT_ONCE = 1000


class FeedPageSerializer(serializers.Serializer[Any]):
    results = CardSerializer(many=True)
    next = serializers.URLField(allow_null=True, help_text="The cards after these, whatever is reported meanwhile.")
    empty_reason = serializers.ChoiceField(
        ["nobody_nearby", "seen_everyone", "paused", "under_review", "phone_required", "allowance_spent"],
        allow_null=True,
        help_text="Why there are no results.",
    )
    tightest_preference = serializers.CharField(
        allow_null=True,
        help_text="When nobody is left, what to loosen: `max_distance_km`, `age`, `seeks` or `dealbreakers.KEY`.",
    )


class SeenSerializer(BodySerializer):
    profiles = serializers.ListField(child=PublicIdField(), max_length=MOST_SEEN_AT_ONCE)


class DecisionSerializer(ProfileReferenceSerializer):
    decision = serializers.ChoiceField(["like", "pass"])
    note = serializers.CharField(max_length=300, allow_blank=True, required=False, help_text="Shown with a like.")
    photo = serializers.CharField(max_length=24, required=False, help_text="The `key` of the photo that a like is for.")
    prompt = serializers.CharField(
        max_length=LONGEST_IN_PROMPT["question"], required=False, help_text="Or the `question` of the prompt."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "photo" in attrs and "prompt" in attrs:
            raise serializers.ValidationError({"prompt": "A like names a photo or a prompt, not both."})
        return attrs


class DecisionOutcomeSerializer(serializers.Serializer[Any]):
    match = MatchSerializer(allow_null=True)


class UndoSerializer(BodySerializer):
    profile = PublicIdField(required=False, help_text="Undo only if the last pass was on this person.")


class UndoneSerializer(serializers.Serializer[Any]):
    profile = CardSerializer(allow_null=True, help_text="Null if they can no longer be shown.")


class AllowanceSerializer(serializers.Serializer[Any]):
    """What is left of today's cards and likes."""

    cards_left = serializers.IntegerField(min_value=0, allow_null=True, help_text="Null is no limit.")
    likes_left = serializers.IntegerField(min_value=0, allow_null=True, help_text="Null is no limit.")
    renews_at = serializers.DateTimeField(allow_null=True, help_text="Null if neither has a limit.")

    def get_attribute(self, instance: Profile) -> allowance.Left:
        return allowance.left_today(instance.pk)
