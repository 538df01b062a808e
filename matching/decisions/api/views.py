from datetime import UTC
from typing import Any

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet, ViewSet

from cmb.api.input import validated
from cmb.api.pagination import PAGE_PARAMETERS, NewestFirst
from matching.contacts.mutual import full_cards
from matching.decisions import second_look, sent_likes, services, subjects
from matching.decisions.api.serializers import LikePageSerializer, LikeSerializer, LookAgainSerializer
from matching.decisions.awaiting import count_awaiting
from matching.decisions.models import Verdict
from matching.people.access import find_ids
from matching.people.authentication import member_id
from matching.people.plans import terms
from matching.people.preferences import today


class LikeViewSet(ViewSet):
    ordered_by = "at"

    @extend_schema(
        summary="List the people who like me and await my answer, newest first",
        operation_id="likes_list",
        parameters=[
            OpenApiParameter(one["name"], one["schema"], description=one["description"]) for one in PAGE_PARAMETERS
        ],
        responses=LikePageSerializer,
    )
    def retrieve(self, request: Request) -> Response:
        viewer, pages = member_id(request), NewestFirst()
        awaiting, shown = services.likes_awaiting(viewer), terms.sees_likes(viewer)
        likes = pages.paginate_queryset(awaiting if shown else awaiting.none(), request, self)
        cards = full_cards(viewer, [like.viewer_id for like in likes])
        own = subjects.own_card(viewer) if any(like.about for like in likes) else {}
        results = [
            cards[like.viewer_id] | {"liked_at": like.at, "note": like.note} | subjects.describe(like.about, own)
            for like in likes
            if like.viewer_id in cards
        ]
        is_whole = shown and not pages.next and not request.query_params.get("cursor")
        count = len(results) if is_whole else count_awaiting(viewer)
        return Response({"results": results, "next": pages.next, "count": count, "withheld": not shown})


class SentLikeViewSet(GenericViewSet[Any]):
    serializer_class = LikeSerializer

    @extend_schema(
        summary="List the people whom I like and have not matched, newest first",
        description="It does not tell who has passed on me. `distance_km` is as it was at the like.",
    )
    def list(self, request: Request) -> Response:
        viewer, pages = member_id(request), NewestFirst()
        likes = pages.paginate_statement(sent_likes.NEWEST, request, viewer=viewer, today=today())
        cards = full_cards(viewer, [liked for liked, *_ in likes])
        results = [
            cards[liked] | {"liked_at": at.replace(tzinfo=UTC), "note": note} | subjects.describe(about, cards[liked])
            for liked, note, about, at in likes
            if liked in cards
        ]
        return pages.get_paginated_response(results)

    @extend_schema(
        summary="Withdraw a like",
        description="It becomes a pass for good, and stays spent. A repeat, or an id that I have not liked, is a 204.",
        responses={204: None},
    )
    def destroy(self, request: Request, profile: str) -> Response:
        for liked in find_ids([profile]):
            sent_likes.withdraw(member_id(request), liked)
        return Response(status=204)


class SecondLookViewSet(ViewSet):
    @extend_schema(
        summary="Look again at the people whom I skipped or passed",
        description="Then read the feed without a cursor. On a plan without undo, the last day's passes stay.",
        request=LookAgainSerializer,
        responses={204: None},
        examples=[OpenApiExample("Only those I skipped", {"decisions": ["seen"]}, request_only=True)],
    )
    def create(self, request: Request) -> Response:
        names = validated(LookAgainSerializer, request)["decisions"]
        second_look.look_again(member_id(request), [Verdict[name.upper()] for name in names])
        return Response(status=204)
