from typing import Any

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.input import validated
from cmb.api.pagination import PAGE_PARAMETERS, read_limit
from matching.contacts.mutual import full_cards
from matching.decisions.services import undo_last_pass
from matching.decisions.visibility import is_visible
from matching.feed.api import serializers
from matching.feed.serving import Page, read_feed
from matching.people.authentication import claim_of, member_id

EXAMPLE_ID = "5f0c1e9ab7d2446c8e31a0f7"


def next_link(request: Request, limit: int, cursor: str) -> str:
    """To the feed beside the request's own route."""
    plain = request._request  # DRF's wrapper finds these only after a failed look-up.
    return f"{plain.scheme}://{plain.get_host()}{plain.path.rsplit('/', 2)[0]}/feed/?limit={limit}&cursor={cursor}"


def page_body(request: Request, page: Page, limit: int) -> dict[str, Any]:
    link = page.cursor and next_link(request, limit, page.cursor)
    why = {"empty_reason": page.empty_reason, "tightest_preference": page.tightest_preference}
    return {"results": page.cards, "next": link, **why}


class FeedViewSet(ViewSet):
    # `read_feed` checks the token itself, in the statement that fetches the cards.
    permission_classes = [AllowAny]

    def perform_authentication(self, request: Request) -> None:
        pass

    @extend_schema(
        summary="Read my next cards",
        description="Reading removes nothing: a card stays until it is reported seen or decided on.",
        operation_id="feed_list",
        auth=[{"bearer": []}],  # type: ignore[list-item]
        parameters=[
            OpenApiParameter(one["name"], one["schema"], description=one["description"]) for one in PAGE_PARAMETERS
        ],
        responses=serializers.FeedPageSerializer,
    )
    def retrieve(self, request: Request) -> Response:
        claim = claim_of(request)
        limit = read_limit(request)
        page = read_feed(claim, limit, request.query_params.get("cursor", ""))
        return Response(page_body(request, page, limit))


class UndoViewSet(ViewSet):
    @extend_schema(
        summary="Undo my last pass",
        description="The card goes back on top of the feed. A repeat does not go further back.",
        request=serializers.UndoSerializer,
        responses=serializers.UndoneSerializer,
        examples=[OpenApiExample("Undo", {"profile": EXAMPLE_ID}, request_only=True)],
    )
    def undo(self, request: Request) -> Response:
        viewer, named = member_id(request), validated(serializers.UndoSerializer, request).get("profile")
        candidate = undo_last_pass(viewer, public_id=named)
        cards = full_cards(viewer, [candidate]) if is_visible(viewer, candidate) else {}
        return Response({"profile": cards.get(candidate)})
