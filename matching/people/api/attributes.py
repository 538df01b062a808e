from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from matching.people.attributes import definitions
from matching.people.attributes.definitions import Definition, Kind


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
    max = serializers.IntegerField(help_text="How many a member may answer.")


class DefinitionsSerializer(serializers.Serializer[Any]):
    attributes = AttributeSerializer(many=True)
    prompts = PromptRulesSerializer()


class AttributeViewSet(ViewSet):
    # The sign-up form is drawn from it.
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(
        summary="Read the app's own profile fields",
        description="In the order for a form, with the prompts' questions. It needs no token.",
        responses=DefinitionsSerializer,
    )
    def retrieve(self, request: Request) -> Response:
        now = definitions.current()
        prompts = {"questions": now.prompt_questions, "max": now.most_prompts}
        return Response({"attributes": list(map(_described, now.attributes.values())), "prompts": prompts})


def _described(one: Definition) -> dict[str, Any]:
    options = [{"key": key, "label": option.label, "retired": option.retired} for key, option in one.options.items()]
    described = {name: getattr(one, name) for name in ("key", "kind", "label", "sensitive", "min", "max")}
    return described | {"options": options}
