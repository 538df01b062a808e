from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from cmb.api.input import validated
from matching.people.access import find_id
from matching.people.api.serializers import ProfileReferenceSerializer
from matching.people.authentication import member_id
from matching.safety import blocks


class BlockSerializer(serializers.Serializer[Any]):
    profile = serializers.CharField(source="blocked.public_id")
    name = serializers.CharField(
        source="known_name",
        allow_blank=True,
        help_text="As it was at the block. Empty if I could not see their profile then.",
    )
    created_at = serializers.DateTimeField()


class BlockViewSet(GenericViewSet[Any]):
    serializer_class = BlockSerializer

    @extend_schema(summary="List the people I have blocked")
    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(blocks.made_by(member_id(request)))
        return self.get_paginated_response(BlockSerializer(page, many=True).data)

    @extend_schema(
        summary="Block someone",
        description="The two vanish from each other's feed and likes, and their match ends. It holds for later "
        "accounts of either, and works with any id that a member has had. A repeat changes nothing.",
        request=ProfileReferenceSerializer,
        examples=[OpenApiExample("A block", {"profile": "5f0c1e9ab7d2446c8e31a0f7"}, request_only=True)],
    )
    def create(self, request: Request) -> Response:
        public_id = validated(ProfileReferenceSerializer, request)["profile"]
        made = blocks.block(member_id(request), find_id(public_id))
        return Response(BlockSerializer(made).data, 201)

    @extend_schema(summary="Lift a block", description="A match that it ended stays ended.")
    def destroy(self, request: Request, profile: str) -> Response:
        blocks.lift_block(member_id(request), profile)
        return Response(status=204)
