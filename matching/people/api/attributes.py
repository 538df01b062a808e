from contextlib import suppress
from typing import Any

from django.conf import settings
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb import languages
from matching.people.attributes import definitions
from matching.people.attributes.definitions import Definition, Kind, Labels
from matching.people.authentication import claim_of, sign_in
from matching.people.models import Profile


# These are for the schema alone. `label` is also the name of a property of every DRF field.
class AttributeOptionSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    retired = serializers.BooleanField(help_text="Do not offer it. Those who chose it earlier still have it.")


class AttributeSerializer(serializers.Serializer[Any]):
    key = serializers.CharField()
    kind = serializers.CharField(help_text=f"One of {', '.join(Kind.values)}.")
    label = serializers.CharField()  # type: ignore[assignment]
    sensitive = serializers.BooleanField(help_text="Hidden until the member shows it.")
    min = serializers.IntegerField(allow_null=True, help_text="Of a number.")
    max = serializers.IntegerField(allow_null=True, help_text="Of a number, of choices made, or of characters.")
    options = AttributeOptionSerializer(many=True)


class PromptRulesSerializer(serializers.Serializer[Any]):
    questions = serializers.ListField(child=serializers.CharField(), help_text="If empty, any question is taken.")
    labels = serializers.DictField(
        child=serializers.CharField(),
        help_text="What to show for each question, on cards too. Send the question itself.",
    )
    max = serializers.IntegerField(help_text="How many a member may answer.")


class LanguageSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    name = serializers.CharField(help_text="In that language.")


class DefinitionsSerializer(serializers.Serializer[Any]):
    attributes = AttributeSerializer(many=True)
    prompts = PromptRulesSerializer()
    languages = LanguageSerializer(many=True, help_text="What `me.language` may be. The first is the default.")


class AttributeViewSet(ViewSet):
    # The sign-up form is drawn from it.
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(
        summary="Read the app's own profile fields",
        description="In the order for a form, with the prompts' questions. It needs no token.",
        parameters=[
            OpenApiParameter(
                languages.PARAMETER, description="Of the labels. By default mine, or else as `Accept-Language` asks."
            )
        ],
        responses=DefinitionsSerializer,
    )
    def retrieve(self, request: Request) -> Response:
        now = definitions.current()
        language = languages.named_by(request) or _members_language(request) or languages.accepted_by(request)
        words = now.translation(languages.in_use(language))
        labels = {question: words.questions.get(question, question) for question in now.prompt_questions}
        body = {
            "attributes": [_described(one, words.attributes.get(key, Labels())) for key, one in now.attributes.items()],
            "prompts": {"questions": now.prompt_questions, "labels": labels, "max": now.most_prompts},
            "languages": [{"code": code, "name": languages.own_name(code)} for code in settings.MEMBER_LANGUAGES],
        }
        return Response(body)


def _members_language(request: Request) -> str:
    with suppress(NotAuthenticated, AuthenticationFailed):  # A stale token must not block the sign-up form.
        member = sign_in(claim_of(request))
        return languages.nearest(Profile.objects.values_list("language", flat=True).get(pk=member.pk))
    return ""


def _described(one: Definition, labels: Labels) -> dict[str, Any]:
    options = [
        {"key": key, "label": labels.options.get(key, option.label), "retired": option.retired}
        for key, option in one.options.items()
    ]
    described = {name: getattr(one, name) for name in ("key", "kind", "sensitive", "min", "max")}
    return described | {"label": labels.label or one.label, "options": options}
