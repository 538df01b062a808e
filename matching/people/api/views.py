from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.input import validated
from matching.people.api.serializers import MeSerializer
from matching.people.authentication import member_id
from matching.people.models import Profile
from matching.people.services import update_profile


class MeViewSet(ViewSet):
    @extend_schema(summary="Read my profile, place and preferences", responses=MeSerializer)
    def retrieve(self, request: Request) -> Response:
        return Response(MeSerializer(Profile.objects.get(pk=member_id(request))).data)

    @extend_schema(summary="Change my profile, place or preferences", request=MeSerializer, responses=MeSerializer)
    def partial_update(self, request: Request) -> Response:
        profile = update_profile(member_id(request), **validated(MeSerializer, request, partial=True))
        return Response(MeSerializer(profile).data)
