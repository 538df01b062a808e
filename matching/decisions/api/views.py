from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.pagination import PAGE_PARAMETERS, NewestFirst
from matching.contacts.mutual import full_cards
from matching.decisions import services
from matching.decisions.api.serializers import LikePageSerializer
from matching.people.authentication import member_id
from matching.people.plans import terms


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
        results = [
            cards[like.viewer_id] | {"liked_at": like.at, "note": like.note}
            for like in likes
            if like.viewer_id in cards
        ]
        is_whole = shown and not pages.next and not request.query_params.get("cursor")
        count = len(results) if is_whole else awaiting.count()
        return Response({"results": results, "next": pages.next, "count": count, "withheld": not shown})
