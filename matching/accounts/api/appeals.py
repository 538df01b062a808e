from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.input import BodySerializer, validated
from cmb.throttling import client_address
from matching.accounts.api.auth import REQUESTS, example
from matching.safety import appeals
from matching.safety.models import LONGEST_DETAILS

TOKEN = "7c1de0a94b6f3258e0d1a7b2.5f55f72c9375a15cdfa92d462c8f33a0"


class AppealSerializer(BodySerializer):
    appeal_token = serializers.CharField(max_length=100, help_text="From `details` of a `banned` or `suspended` error.")
    text = serializers.CharField(max_length=LONGEST_DETAILS)


class AppealViewSet(ViewSet):
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(
        summary="Appeal against a ban or a suspension",
        description="Once for each. The answer comes by e-mail, and a refusal is in the next sign-in's error too.",
        request=AppealSerializer,
        responses={202: None},
        examples=[example("Ada", appeal_token=TOKEN, text="Someone else had my phone.")],
    )
    def create(self, request: Request) -> Response:
        REQUESTS.spend(client_address(request))
        appeals.lodge(**validated(AppealSerializer, request))
        return Response(status=202)
