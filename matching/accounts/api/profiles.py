from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.errors import NotFoundError
from matching.contacts.mutual import full_cards
from matching.decisions.visibility import is_visible
from matching.people.access import find_id
from matching.people.api.serializers import CardSerializer
from matching.people.authentication import member_id


class ProfileViewSet(ViewSet):
    @extend_schema(
        summary="Open someone's profile",
        description="For someone in my feed, likes, sent likes or matches, or whom I saw in the last day. "
        "Anyone else is a 404.",
        responses=CardSerializer,
    )
    def retrieve(self, request: Request, id: str) -> Response:
        viewer, other = member_id(request), find_id(id)
        if is_visible(viewer, other) and (card := full_cards(viewer, [other]).get(other)):
            return Response(card)
        raise NotFoundError()
