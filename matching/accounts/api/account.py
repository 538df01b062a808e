"""A signed-in member's account and devices."""

from datetime import timedelta
from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet, ViewSet

from cmb.api.input import validated
from cmb.errors import NotFoundError
from cmb.throttling import Throttle
from matching.accounts import credentials, erasure
from matching.accounts.api import serializers
from matching.accounts.api.auth import PASSWORD, TICKET, example
from matching.people import tokens
from matching.people.authentication import Member, member_id
from matching.people.models import Profile, Token

EXPORTS = Throttle("exports", 10, timedelta(days=1))


def _token_id(request: Request) -> int:
    return cast(Member, request.user).token_id


def _devices(request: Request) -> QuerySet[Token]:
    return Token.objects.filter(profile=member_id(request))


class AccountViewSet(ViewSet):
    @extend_schema(summary="Read how I sign in", responses=serializers.AccountSerializer)
    def retrieve(self, request: Request) -> Response:
        return Response(serializers.AccountSerializer(Profile.objects.get(pk=member_id(request))).data)

    @extend_schema(
        summary="Delete my account",
        description="It cannot be undone. The profile and every token are gone by the reply; a worker clears the rest.",
        responses={202: None},
    )
    def destroy(self, request: Request) -> Response:
        erasure.erase_account(member_id(request))
        return Response(status=202)

    @extend_schema(
        summary="Change my password",
        description="Every token stops working, this one too: use the one in the reply.",
        request=serializers.PasswordChangeSerializer,
        responses=serializers.SessionSerializer,
        examples=[example("Ada", current_password=PASSWORD, password="daffodils in the sun")],
    )
    def change_password(self, request: Request) -> Response:
        body = validated(serializers.PasswordChangeSerializer, request)
        session = credentials.change_password(member_id(request), _token_id(request), **body)
        return Response(serializers.SessionSerializer(session).data)

    @extend_schema(
        summary="Change my e-mail address",
        description="The ticket proves the new address.",
        request=serializers.EmailChangeSerializer,
        responses=serializers.AccountSerializer,
        examples=[example("Ada", ticket=TICKET, current_password=PASSWORD)],
    )
    def change_email(self, request: Request) -> Response:
        body = validated(serializers.EmailChangeSerializer, request)
        profile = credentials.change_email(member_id(request), _token_id(request), **body)
        return Response(serializers.AccountSerializer(profile).data)

    @extend_schema(summary="Export all my data", responses=serializers.ExportSerializer)
    def export(self, request: Request) -> Response:
        EXPORTS.spend(member_id(request))
        headers = {"Content-Disposition": 'attachment; filename="my-data.json"'}
        return Response(erasure.export_account(member_id(request)), headers=headers)


class DeviceViewSet(GenericViewSet[Any]):
    serializer_class = serializers.DeviceSerializer

    @extend_schema(summary="List my signed-in devices, newest first")
    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(_devices(request))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(summary="Sign one of my devices out")
    def destroy(self, request: Request, id: str) -> Response:
        if not tokens.revoke(_devices(request).filter(public_id=id)):
            raise NotFoundError()
        return Response(status=204)

    @extend_schema(summary="Sign all my other devices out", operation_id="account_devices_destroy_others")
    def destroy_others(self, request: Request) -> Response:
        tokens.revoke(_devices(request).exclude(pk=_token_id(request)))
        return Response(status=204)

    @extend_schema(summary="Sign this device out", request=None, responses={204: None})
    def sign_out(self, request: Request) -> Response:
        tokens.revoke(Token.objects.filter(pk=_token_id(request)))
        return Response(status=204)
