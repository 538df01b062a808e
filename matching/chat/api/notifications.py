from copy import deepcopy
from typing import Any, cast

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet, ViewSet

from cmb.api.input import BodySerializer, validated
from cmb.api.open_sets import OpenSetField
from cmb.api.pagination import LARGEST_LIMIT
from matching.chat import kinds, notifications
from matching.chat.models import LONGEST_PUSH_TOKEN, Notification, PushService, PushToken
from matching.chat.push import services, tokens
from matching.people.api.serializers import PublicIdField
from matching.people.authentication import Member, member_id


class NotificationDataSerializer(serializers.Serializer[Any]):
    """Which fields it has depends on the kind."""

    def get_fields(self) -> dict[str, Any]:
        fields = {name: deepcopy(field) for kind in kinds.KINDS.values() for name, field in kind.fields.items()}
        for name, field in fields.items():
            having = [(kind, one.fields[name].help_text) for kind, one in kinds.KINDS.items() if name in one.fields]
            field.help_text = " ".join(f"With `{kind}`" + (f": {about}" if about else ".") for kind, about in having)
            field.required = False
        return fields


class NotificationSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    created_at = serializers.DateTimeField()
    read = serializers.BooleanField()

    def get_fields(self) -> dict[str, Any]:
        return {
            **super().get_fields(),
            "kind": OpenSetField(kinds.KINDS),
            "data": NotificationDataSerializer(),
        }


class NotificationIdsSerializer(BodySerializer):
    ids = serializers.ListField(
        child=PublicIdField(help_text="A notification's id."),
        max_length=LARGEST_LIMIT,
        required=False,
        help_text="By default, all.",
    )


class NotificationSettingsSerializer(BodySerializer):
    def get_fields(self) -> dict[str, Any]:
        kind = serializers.ChoiceField(kinds.mutable())
        about = "These reach the inbox without a push."
        return {
            "muted": serializers.ListField(child=kind, max_length=max(20, len(kinds.KINDS)), help_text=about),
            "previews": serializers.BooleanField(
                required=False, help_text="Whether pushes show names and text. Left out, it stays as it is."
            ),
        }


class PushTokenSerializer(BodySerializer):
    service = serializers.ChoiceField(PushService.values)
    token = serializers.RegexField(
        r"^[ -~]+$", max_length=LONGEST_PUSH_TOKEN, error_messages={"invalid": "Use printable ASCII."}
    )


class WebPushKeySerializer(serializers.Serializer[Any]):
    key = serializers.CharField(allow_null=True, help_text="The VAPID public key. Null if Web Push is not set up.")


class NotificationViewSet(GenericViewSet[Any]):
    serializer_class = NotificationSerializer

    @extend_schema(summary="List my notifications, newest first")
    def list(self, request: Request) -> Response:
        inbox: Any = Notification.objects.filter(owner=member_id(request)).values_list(
            "pk", "public_id", "kind", "created_at", "read", "data", named=True
        )
        names = ("id", "kind", "created_at", "read", "data")
        page = self.paginate_queryset(inbox) or []
        return self.get_paginated_response([dict(zip(names, row[1:], strict=True)) for row in page])

    @extend_schema(
        summary="Mark notifications as read",
        description="Unknown ids are ignored.",
        request=NotificationIdsSerializer,
        responses={204: None},
        examples=[OpenApiExample("One", {"ids": ["3c5e7f2a4b6c8d0e1f3a9b1d"]})],
    )
    def read(self, request: Request) -> Response:
        notifications.mark_read(member_id(request), validated(NotificationIdsSerializer, request).get("ids"))
        return Response(status=204)


class NotificationSettingsViewSet(ViewSet):
    @extend_schema(summary="Read my push settings", responses=NotificationSettingsSerializer)
    def retrieve(self, request: Request) -> Response:
        member = member_id(request)
        return Response({"muted": notifications.muted_kinds(member), "previews": notifications.shows_previews(member)})

    @extend_schema(
        summary="Choose which kinds are muted, and whether pushes show previews",
        request=NotificationSettingsSerializer,
        responses=NotificationSettingsSerializer,
        examples=[OpenApiExample("No daily reminder", {"muted": ["noon_batch"]})],
    )
    def update(self, request: Request) -> Response:
        member, body = member_id(request), validated(NotificationSettingsSerializer, request)
        notifications.set_muted_kinds(member, body["muted"])
        if "previews" in body:
            notifications.set_previews(member, shown=body["previews"])
        return self.retrieve(request)


class PushTokenViewSet(ViewSet):
    @extend_schema(
        summary="Register this device's push token",
        description="It replaces the device's earlier one, and goes when the device signs out.",
        request=PushTokenSerializer,
        responses={204: None},
        examples=[OpenApiExample("Android", {"service": "fcm", "token": "dQw4:APA91bExample"})],
    )
    def update(self, request: Request) -> Response:
        tokens.register(cast(Member, request.user).token_id, **validated(PushTokenSerializer, request))
        return Response(status=204)

    @extend_schema(summary="Stop pushes to this device", responses={204: None})
    def destroy(self, request: Request) -> Response:
        PushToken.objects.filter(pk=cast(Member, request.user).token_id).delete()
        return Response(status=204)

    @extend_schema(
        summary="Read the key with which a browser subscribes",
        description="Pass it to `pushManager.subscribe` as `applicationServerKey`.",
        responses=WebPushKeySerializer,
    )
    def web_push_key(self, request: Request) -> Response:
        return Response({"key": services.web_push_key()})
