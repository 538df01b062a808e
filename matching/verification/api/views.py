from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.forms import FormParser
from cmb.api.input import validated
from cmb.throttling import client_address
from matching.people.api.photos import PhotoUploadSerializer, uploaded_picture
from matching.people.authentication import member_id
from matching.verification import phone_codes, phones, selfies, status
from matching.verification.api import serializers


class VerificationViewSet(ViewSet):
    @extend_schema(summary="Read what I have verified", responses=serializers.VerificationSerializer)
    def retrieve(self, request: Request) -> Response:
        return Response(status.describe(member_id(request)))

    @extend_schema(
        summary="Text a code to my phone",
        description="The reply has the number as it was understood. The code lasts 15 minutes.",
        request=serializers.PhoneSerializer,
        responses={202: serializers.PhoneSerializer},
        examples=[OpenApiExample("New York", {"phone": "+12125550123"})],
    )
    def send_code(self, request: Request) -> Response:
        written = validated(serializers.PhoneSerializer, request)["phone"]
        number = phone_codes.request_code(member_id(request), written, address=client_address(request))
        return Response({"phone": number}, 202)

    @extend_schema(
        summary="Verify my phone number",
        description="It replaces any number that I had.",
        request=serializers.PhoneCodeSerializer,
        responses=serializers.VerificationSerializer,
        examples=[OpenApiExample("From the text", {"code": "493027"}, request_only=True)],
    )
    def verify_phone(self, request: Request) -> Response:
        phones.verify(member_id(request), validated(serializers.PhoneCodeSerializer, request)["code"])
        return Response(status.describe(member_id(request)))

    @extend_schema(
        summary="Get the pose for my selfie",
        description="Asking again gives the same pose until it expires.",
        request=None,
        responses=serializers.PoseSerializer,
    )
    def name_pose(self, request: Request) -> Response:
        posing = selfies.name_pose(member_id(request))
        pose = {"pose": posing.pose, "instruction": selfies.POSES[posing.pose], "expires_at": selfies.pose_ends(posing)}
        return Response(serializers.PoseSerializer(pose).data)


class SelfieViewSet(ViewSet):
    parser_classes = [FormParser]

    @extend_schema(
        summary="Send my selfie",
        description="Only moderators see it, and it is erased once one has decided.",
        request=PhotoUploadSerializer,
        responses={202: serializers.VerificationSerializer},
    )
    def create(self, request: Request) -> Response:
        selfies.submit(member_id(request), uploaded_picture(request))
        return Response(status.describe(member_id(request)), 202)

    @extend_schema(summary="Take back a selfie that is waiting", responses={204: None})
    def destroy(self, request: Request) -> Response:
        selfies.withdraw(member_id(request))
        return Response(status=204)
