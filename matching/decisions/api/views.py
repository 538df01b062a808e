from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from matching.contacts.mutual import full_cards
from matching.decisions import services
from matching.decisions.api.serializers import LikeSerializer
from matching.people.authentication import member_id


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
