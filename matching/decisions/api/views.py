from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from matching.contacts.mutual import full_cards
from matching.decisions import matches, services
from matching.decisions.api.serializers import LikeSerializer, MatchSerializer, match_body
from matching.people.authentication import member_id


class MatchViewSet(GenericViewSet[Any]):
    serializer_class = MatchSerializer
    lookup_field = "id"
    lookup_value_regex = "[0-9a-zA-Z]+"

    @extend_schema(summary="List my matches, newest first")
    def list(self, request: Request) -> Response:
        viewer = member_id(request)
        sides = self.paginate_queryset(matches.live_sides(viewer)) or []
        cards = full_cards(viewer, [side.other_id for side in sides])
        return self.get_paginated_response(
            [match_body(side.match, cards[side.other_id]) for side in sides if side.other_id in cards]
        )

    @extend_schema(summary="Unmatch, for both people and for good")
    def destroy(self, request: Request, id: str) -> Response:
        matches.unmatch(member_id(request), id)
        return Response(status=204)


class LikeViewSet(GenericViewSet[Any]):
    serializer_class = LikeSerializer
    ordered_by = "at"

    @extend_schema(summary="List the people who like me and await my answer, newest first")
    def list(self, request: Request) -> Response:
        viewer = member_id(request)
        likes = self.paginate_queryset(services.likes_awaiting(viewer)) or []
        cards = full_cards(viewer, [like.viewer_id for like in likes])
        return self.get_paginated_response(
            [
                cards[like.viewer_id] | {"liked_at": like.at, "note": like.note}
                for like in likes
                if like.viewer_id in cards
            ]
        )
