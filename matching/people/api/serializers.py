import math
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from cmb import languages
from cmb.api.input import BodySerializer
from cmb.hooks import Registry
from matching.people.attributes import answers, dealbreakers, definitions
from matching.people.links import photos_of
from matching.people.models import Profile, Status
from matching.people.plans import terms
from matching.people.preferences import GENDER_NAMES, GENDERS, gender_bits, gender_names
from matching.people.validators import LONGEST_IN_PROMPT, MOST_PROMPTS_DECLARED

# Read-only parts of `me/` that other apps add. Each one's `get_attribute` is given the profile.
MORE_ABOUT_ME: Registry[type[serializers.Serializer[Any]]] = Registry("parts of me/")


class PublicIdField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"max_length": 64, "help_text": "A profile's id.", **options})

    @staticmethod
    def is_plain(data: Any) -> bool:
        """Whether it has the form of an id, so that validation would leave it as it is."""
        return isinstance(data, str) and len(data) == 24 and data.isascii() and data.isalnum()

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return data if self.is_plain(data) else super().run_validation(data)


class ProfileReferenceSerializer(BodySerializer):
    profile = PublicIdField()


class PromptSerializer(serializers.Serializer[Any]):
    question = serializers.CharField(max_length=LONGEST_IN_PROMPT["question"])
    answer = serializers.CharField(max_length=LONGEST_IN_PROMPT["answer"])


class PromptsField(serializers.ListField):
    child = PromptSerializer()

    def run_child_validation(self, data: Any) -> list[Any]:
        if len(data) > MOST_PROMPTS_DECLARED:
            self.fail("max_length", max_length=MOST_PROMPTS_DECLARED)
        # Apart from the parent, whose partial update would excuse half a prompt.
        return list(serializers.ListField(child=PromptSerializer()).run_validation(data))


@extend_schema_field(
    {
        "type": "object",
        "additionalProperties": {
            "oneOf": [{"type": "string"}, {"type": "integer"}, {"type": "array", "items": {"type": "string"}}]
        },
    }
)
class AnswersField(serializers.DictField):
    """The service checks the values, under the lock that keeps the definitions still."""

    def __init__(self, **options: Any) -> None:
        super().__init__(help_text="By the keys of `GET attributes/`. Unanswered ones are absent.", **options)


class PhotoSerializer(serializers.Serializer[Any]):
    key = serializers.CharField(help_text="Never changes, and never names another picture: cache by it.")
    url = serializers.URLField(help_text="A JPEG, for one to two hours. Add `&size=small` for a thumbnail.")
    width = serializers.IntegerField(allow_null=True, help_text="In pixels. Null as `blurhash` is.")
    height = serializers.IntegerField(allow_null=True, help_text="In pixels. Null as `blurhash` is.")
    blurhash = serializers.CharField(
        allow_null=True, help_text="A BlurHash, to draw while it loads. Null for a while after an upgrade from 0.1.0."
    )


class CardSerializer(serializers.Serializer[Any]):
    """What one member sees of another."""

    # For the schema alone: `cards.make_card` builds cards.
    id = serializers.CharField()
    name = serializers.CharField()
    age = serializers.IntegerField()
    gender = serializers.ChoiceField(list(GENDERS))
    distance_km = serializers.IntegerField(min_value=1, help_text="Between the two people's cells, rounded.")
    bio = serializers.CharField(allow_blank=True)
    prompts = PromptSerializer(many=True)
    attributes = AnswersField()
    photos = PhotoSerializer(many=True)
    verified = serializers.BooleanField(help_text="A moderator has compared these photos with a selfie.")
    mutual_friends = serializers.IntegerField(min_value=0, help_text="0 unless it reaches a threshold, 3 by default.")


class GenderField(serializers.ChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(list(GENDERS), **options)

    def to_internal_value(self, data: Any) -> Any:
        return GENDERS[super().to_internal_value(data)]

    def to_representation(self, value: Any) -> str:
        return GENDER_NAMES[value]


class SeeksField(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=serializers.ChoiceField(list(GENDERS)), min_length=1, max_length=3, **options)

    def run_validation(self, data: Any = serializers.empty) -> int:
        return gender_bits(super().run_validation(data))

    def to_representation(self, data: Any) -> list[str]:
        return gender_names(data)


class LanguageField(serializers.CharField):
    default_error_messages = {"invalid_choice": "Use one of {offered}."}

    def __init__(self, **options: Any) -> None:
        super().__init__(help_text="Of my e-mails and pushes: a code from `GET attributes/`.", **options)

    def to_internal_value(self, data: Any) -> str:
        if language := languages.nearest(super().to_internal_value(data)):
            return language
        return self.fail("invalid_choice", offered=", ".join(settings.MEMBER_LANGUAGES))

    def to_representation(self, value: str) -> str:
        return languages.in_use(value)


class PausedField(serializers.BooleanField):
    def get_attribute(self, instance: Profile) -> bool:
        return instance.status == Status.PAUSED


class PlanSerializer(serializers.Serializer[Any]):
    """My plan, or the default one."""

    key = serializers.CharField()
    name = serializers.CharField()
    until = serializers.DateTimeField(allow_null=True, help_text="Null if it does not end.")
    daily_cards = serializers.IntegerField(allow_null=True, help_text="Null is no limit.")
    daily_likes = serializers.IntegerField(allow_null=True, help_text="Null is no limit.")
    sees_likes = serializers.BooleanField(help_text="Whether `likes/` shows who, or only how many.")
    undo = serializers.BooleanField()
    dealbreakers = serializers.ListField(
        child=serializers.CharField(),
        allow_null=True,
        help_text="The attributes that may be one. Null is all.",
    )

    def get_attribute(self, instance: Profile) -> dict[str, Any] | None:
        return terms.describe(instance.pk)


class DealbreakerSerializer(serializers.Serializer[Any]):
    """What another person's answer to one attribute must be."""

    # For the schema alone: `dealbreakers.clean` checks them.
    any_of = serializers.ListField(child=serializers.CharField(), required=False, help_text="For options: their keys.")
    min = serializers.IntegerField(required=False, help_text="For a number.")
    max = serializers.IntegerField(required=False, help_text="For a number.")
    unanswered = serializers.BooleanField(default=True, help_text="Whether those who have not said are let through.")


@extend_schema_field(serializers.DictField(child=DealbreakerSerializer()))
class DealbreakersField(serializers.DictField):
    def __init__(self, **options: Any) -> None:
        super().__init__(help_text="By attribute key. They hold both ways.", **options)


class MeSerializer(BodySerializer, serializers.ModelSerializer[Profile]):
    id = serializers.CharField(source="public_id", read_only=True)
    gender = GenderField()
    seeks = SeeksField()
    paused = PausedField(help_text="A paused member is in nobody's feed, and keeps likes and matches.")
    prompts = PromptsField(max_length=MOST_PROMPTS_DECLARED)
    attributes = AnswersField(required=False)
    hidden_attributes = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="To everyone else, these are unanswered."
    )
    dealbreakers = DealbreakersField(required=False)
    language = LanguageField(required=False)
    photos = serializers.SerializerMethodField()
    verified = serializers.BooleanField(read_only=True, help_text="Whether my card has the badge.")
    only_verified = serializers.BooleanField(required=False, help_text="Only those with the badge, both ways.")

    class Meta:
        model = Profile
        fields = [
            *("id", "name", "gender", "birth_date", "bio", "email", "timezone", "country", "latitude", "longitude"),
            *("seeks", "min_age", "max_age", "max_distance_km", "paused", "incognito", "prompts", "photos"),
            *("attributes", "hidden_attributes", "dealbreakers", "verified", "only_verified", "language"),
        ]
        read_only_fields = ["birth_date", "email"]

    def to_representation(self, instance: Profile) -> dict[str, Any]:
        current = definitions.current()
        own = answers.own(instance, current) | {"dealbreakers": dealbreakers.of(instance, current)}
        return super().to_representation(instance) | own

    def get_fields(self) -> dict[str, Any]:
        more = {name: part(read_only=True) for name, part in MORE_ABOUT_ME.items()}
        return {**super().get_fields(), "plan": PlanSerializer(read_only=True, allow_null=True), **more}

    @extend_schema_field(PhotoSerializer(many=True))
    def get_photos(self, profile: Profile) -> list[dict[str, Any]]:
        return photos_of(profile)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name, other in (("latitude", "longitude"), ("longitude", "latitude")):
            if name in attrs and other not in attrs:
                raise serializers.ValidationError({other: f"Send it together with {name}."}, code="required")
            if math.isnan(attrs.get(name, 0)):
                raise serializers.ValidationError({name: "A valid number is required."})
        return attrs


class ExportedProfileSerializer(MeSerializer):
    retired_attributes = AnswersField()

    class Meta(MeSerializer.Meta):
        fields = [*MeSerializer.Meta.fields, "external_id", "created_at", "last_active", "retired_attributes"]
