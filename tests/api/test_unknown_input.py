"""What an operation does not know is refused by name, never dropped."""

import pytest
from django.http import JsonResponse
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, schema
from rest_framework.response import Response

from benchmarks.api.calls import CALLS
from cmb.api.input import BodySerializer
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


@extend_schema(parameters=[OpenApiParameter("colour")])
@api_view()
def declared(request):
    return Response({})


@api_view()
@schema(None)
def undescribed(request):
    return Response({})


urlpatterns = [
    path("api/v1/declared/", declared),
    path("api/v1/undescribed/", undescribed),
    path("api/v1/plain/", lambda request: JsonResponse({})),
]


@pytest.mark.urls(__name__)
def test_an_outside_view_is_held_to_its_schema_if_it_has_one():
    ann = person()
    expected = {"declared/?colour=red": 200, "declared/?size=1": 400, "undescribed/?size=1": 200, "plain/?size=1": 200}
    assert {url: ann.request("get", url).status_code for url in expected} == expected


def test_every_operation_takes_the_query_parameters_of_its_schema_and_no_other(send, operations, check_declared):
    taken = {
        name: {one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"}
        for name, operation in operations.items()
    }
    names = set().union(*taken.values()) | {"gender", "format"}
    assert {"limit", "cursor", "state", "size"} < names
    for name in CALLS:
        method, route = name.split()
        url = f"/api/v1/{route.replace('{', '').replace('}', '')}?" + "&".join(f"{one}=1" for one in names)
        response = send(method, url, b"", "application/json")
        assert (response.status_code, set(response.json()["error"]["fields"])) == (400, names - taken[name]), name
        check_declared(name, response)


def test_a_filter_that_the_feed_does_not_have_is_named():
    ann = person()
    error = ann.request("get", "feed/?limit=5&max_distance_km=5").json()["error"]
    assert error["message"] == "max_distance_km: There is no such query parameter. These exist: cursor, limit."
    assert ann.request("head", "feed/?gender=woman").status_code == 400
    assert ann.request("put", "feed/?limit=5").status_code == 405
    assert len(ann.request("get", "feed/?" + "&".join(f"{'x' * 99}{n}=1" for n in range(500))).content) < 2000


def test_a_refused_query_changes_nothing():
    ann = person()
    assert ann.request("patch", "me/?dry_run=1", {"bio": "New"}).status_code == 400
    assert ann.get("me/")["bio"] == ""


def test_an_unknown_key_in_a_prompt_is_named():
    prompts = [{"question": "Tea?", "answer": "Yes."}, {"question": "Cake?", "answer": "No.", "audio": "a.mp3"}]
    response = person().request("patch", "me/", {"prompts": prompts})
    assert response.json()["error"]["fields"] == {
        "prompts.1.audio": ["There is no such field. These exist: question, answer."]
    }


def test_any_kind_of_nesting_is_checked():
    class Inner(serializers.Serializer):
        known = serializers.IntegerField()

    class Outer(BodySerializer):
        one = Inner()
        many = Inner(many=True)
        keyed = serializers.DictField(child=serializers.ListField(child=Inner()))
        free = serializers.JSONField()

    inner = {"known": 1, "odd": 2}
    body = Outer(data={"one": inner, "many": [inner], "keyed": {"a": [inner]}, "free": inner})
    assert not body.is_valid()
    assert list(body.errors) == ["one.odd", "many.0.odd", "keyed.a.0.odd"]
