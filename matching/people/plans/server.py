"""The call by which a team's own billing sets a member's plan. It is no part of the members' API."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.urls import path
from django.utils.crypto import constant_time_compare
from rest_framework import serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from cmb.api.input import BodySerializer, validated
from cmb.errors import NotFoundError
from matching.people.ids import LONGEST_ID
from matching.people.models import Profile, Status
from matching.people.plans import memberships


class ServerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> None:
        given = request.headers.get("Authorization", "")
        if not (settings.SERVER_TOKEN and constant_time_compare(given, f"Bearer {settings.SERVER_TOKEN}")):
            raise AuthenticationFailed("Set CMB_SERVER_TOKEN, and send it as `Authorization: Bearer TOKEN`.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class MomentField(serializers.DateTimeField):
    def enforce_timezone(self, value: datetime) -> datetime:
        if value.tzinfo is None:
            raise serializers.ValidationError("Give the offset, as in 2026-01-31T12:00:00Z.")
        return super().enforce_timezone(value)


class GrantSerializer(BodySerializer):
    profile = serializers.CharField(source="public_id", max_length=64, required=False)
    external_id = serializers.CharField(max_length=LONGEST_ID, required=False)
    plan = serializers.CharField(max_length=64, allow_null=True)
    until = MomentField(allow_null=True, required=False)
    as_of = MomentField()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("public_id" in attrs) == ("external_id" in attrs):
            raise serializers.ValidationError({"profile": "Send either this or external_id."})
        if attrs["plan"] and "until" not in attrs:
            raise serializers.ValidationError({"until": "Send when the plan ends, or null if it never does."})
        return attrs


class MembershipView(APIView):
    authentication_classes = [ServerAuthentication]
    permission_classes = [AllowAny]
    schema = None

    def post(self, request: Request) -> Response:
        body = validated(GrantSerializer, request)
        named = {name: body[name] for name in ("public_id", "external_id") if name in body}
        member = Profile.objects.filter(**named).exclude(status=Status.DELETED).values_list("pk", flat=True).first()
        if member is None:
            raise NotFoundError("There is no such member, or they have deleted their account.")
        applied = memberships.set_plan(member, body["plan"], until=body.get("until"), as_of=body["as_of"])
        return Response({"applied": applied, **(memberships.describe(member) or {})})


urlpatterns = [path("plans/", MembershipView.as_view())]
