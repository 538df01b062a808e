from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.input import BodySerializer, validated
from matching.contacts import services
from matching.people.authentication import member_id


class ContactsSerializer(BodySerializer):
    contacts = serializers.ListField(
        child=serializers.CharField(max_length=254, allow_blank=True),
        max_length=services.MOST_CONTACTS,
        help_text="Phone numbers, e-mail addresses or opaque ids. Only keyed hashes of them are kept. "
        "A number without its area code is left out.",
    )


class ContactCountSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()


class ContactViewSet(ViewSet):
    @extend_schema(summary="Count my stored contacts", responses=ContactCountSerializer)
    def retrieve(self, request: Request) -> Response:
        return Response({"count": services.count_contacts(member_id(request))})

    @extend_schema(
        summary="Replace my contacts",
        request=ContactsSerializer,
        responses=ContactCountSerializer,
        examples=[OpenApiExample("Two", {"contacts": ["+1 212 555 0123", "a@example.com"]}, request_only=True)],
    )
    def update(self, request: Request) -> Response:
        contacts = validated(ContactsSerializer, request)["contacts"]
        return Response({"count": services.upload(member_id(request), contacts)})

    @extend_schema(summary="Remove my contacts", responses={204: None})
    def destroy(self, request: Request) -> Response:
        services.upload(member_id(request), [])
        return Response(status=204)
