from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from cmb.api.input import BodySerializer, validated
from matching.contacts import hiding
from matching.people.authentication import member_id


class HideFromSerializer(BodySerializer):
    contacts = serializers.ListField(
        child=serializers.CharField(max_length=254, allow_blank=True),
        max_length=hiding.MOST_ENTRIES,
        help_text="Phone numbers and e-mail addresses.",
    )
    skip_unreadable = serializers.BooleanField(
        default=False, help_text="For a whole address book: add the rest when some are neither, instead of a 400."
    )


class HiddenFromTotalSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField(min_value=0, help_text="Entries in my list now, members or not.")
    skipped = serializers.ListField(child=serializers.CharField(allow_blank=True), help_text="Those not understood.")


class HiddenFromSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="public_id")
    hint = serializers.CharField(help_text="A number's last digits, or an address's first letters and domain.")
    created_at = serializers.DateTimeField()


class HiddenFromViewSet(GenericViewSet[Any]):
    serializer_class = HiddenFromSerializer

    @extend_schema(summary="List the numbers and addresses that I hide from")
    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(hiding.entries_of(member_id(request)))
        return self.get_paginated_response(HiddenFromSerializer(page, many=True).data)

    @extend_schema(
        summary="Hide from phone numbers and addresses",
        description="Whoever has one, now or later, sees neither my card nor my likes. Matches stay. "
        "Nothing tells me whether they are members, so I may still see them.",
        request=HideFromSerializer,
        responses={200: HiddenFromTotalSerializer},
        examples=[OpenApiExample("Two", {"contacts": ["+1 212 555 0123", "a@example.com"]}, request_only=True)],
    )
    def create(self, request: Request) -> Response:
        return Response(hiding.add(member_id(request), **validated(HideFromSerializer, request))._asdict())

    @extend_schema(summary="Stop hiding from one", responses={204: None})
    def destroy(self, request: Request, id: str) -> Response:
        hiding.entries_of(member_id(request)).filter(public_id=id).delete()
        return Response(status=204)

    @extend_schema(summary="Stop hiding from all of them", operation_id="hidden_from_clear", responses={204: None})
    def clear(self, request: Request) -> Response:
        hiding.entries_of(member_id(request)).delete()
        return Response(status=204)
