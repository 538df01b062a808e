"""What generated clients depend on. `tests/clients` runs the generators themselves."""

import re

import jsonschema_rs
import pytest
from django.urls import path
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.viewsets import ViewSet

from benchmarks.api.scene import Scene, invent, sign_in
from cmb import personal_data
from cmb.api.input import BodySerializer
from matching.feed.models import AllowanceDay
from matching.people.models import Membership
from matching.safety import reports


def test_requests_are_closed_and_have_no_default_that_would_make_a_field_required(schema):
    requests = {name: shape for name, shape in schema["components"]["schemas"].items() if name.endswith("Request")}
    assert [name for name, shape in requests.items() if shape.get("additionalProperties") is not False] == []
    assert [name for name, shape in requests.items() if any("default" in f for f in shape["properties"].values())] == []


def test_no_description_is_a_base_class_s(schema, operations):
    shapes = {name.removesuffix("Request"): shape for name, shape in schema["components"]["schemas"].items()}
    texts = [one["description"] for one in (*shapes.values(), *operations.values()) if "description" in one]
    assert sorted({text for text in texts if texts.count(text) > 1}) == []


def test_names_are_plain(schema, operations):
    components = schema["components"]["schemas"]
    assert [name for name in components if not re.fullmatch(r"([A-Z][a-z]+)+", name) or "Enum" in name] == []
    assert {"Gender", "Decision", "EmptyReason", "ReportReason", "PushService", "MutableKind"} <= components.keys()
    assert [name for name, one in operations.items() if not re.fullmatch("[a-z_]+", one["operationId"])] == []


@pytest.mark.parametrize("name", ["Me", "Card", "Photo", "NotificationSettings", "Export"])
def test_what_is_always_sent_is_required(schema, name):
    shape = schema["components"]["schemas"][name]
    assert shape["required"] == sorted(shape["properties"])


def test_an_outside_app_s_operation_gets_the_same():
    class WrappingSerializer(serializers.Serializer):
        colour = serializers.ChoiceField(["red", "gold"], default="red")

    class GiftSerializer(BodySerializer):
        wrapping = WrappingSerializer(required=False)

    class GiftViewSet(ViewSet):
        @extend_schema(request=GiftSerializer, responses=GiftSerializer)
        def create(self, request): ...

    patterns = [path("api/v1/gifts/", GiftViewSet.as_view({"post": "create"}))]
    schema = SchemaGenerator(patterns=patterns).get_schema(public=True)
    shapes = schema["components"]["schemas"]
    colour = {"allOf": [{"$ref": "#/components/schemas/WrappingColour"}], "description": 'By default `"red"`.'}
    assert shapes["WrappingRequest"] == {
        "type": "object",
        "properties": {"colour": colour},
        "additionalProperties": False,
    }
    assert (shapes["Gift"]["required"], "description" in shapes["Gift"]) == (["wrapping"], False)
    assert {"400", "401", "415", "503"} <= schema["paths"]["/api/v1/gifts/"]["post"]["responses"].keys()


def strict(shape):
    """As JSON Schema, in which an object has no field that it does not declare."""
    if not isinstance(shape, dict):
        return list(map(strict, shape)) if isinstance(shape, list) else shape
    inner = {key: strict(value) for key, value in shape.items()}
    if "properties" in shape:
        inner["additionalProperties"] = False
    return {"anyOf": [inner, {"type": "null"}]} if shape.get("nullable") else inner


def test_a_full_export_has_the_declared_shape(town, client, schema, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    scene, now = Scene(invent()), timezone.now()
    member = scene.member
    headers = {"Authorization": f"Bearer {sign_in(member)}"}
    message = {"text": "Hello", "client_id": "1"}
    client.post(f"/api/v1/matches/{scene.partner.match}/messages/", message, "application/json", headers=headers)
    scene.only_photos(1), scene.passed(), scene.blocked(), scene.hidden_from(), scene.won_raffle()
    reports.file_report(member.pk, scene.partner.profile.pk, reason="scam")
    Membership.objects.create(profile=member, as_of=now)
    AllowanceDay.objects.create(profile=member, began=now, ends=now)

    export = client.get("/api/v1/account/export/", headers=headers).json()
    assert {name for name, section in export.items() if not section} <= {"empty_feeds", "holds", "vectors", "purchases"}
    jsonschema_rs.validate(strict({"$ref": "#/components/schemas/Export", "components": schema["components"]}), export)
    assert [name for name, step in personal_data.EXPORTERS.items() if step.shape is None] == []
