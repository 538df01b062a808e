"""Adds the one error shape to every operation of the OpenAPI schema."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers


class ErrorDetailSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="Stable; branch on this.")
    message = serializers.CharField(help_text="For a developer to read.")

    def get_fields(self) -> dict[str, Any]:
        # A serializer cannot declare an attribute called `fields`.
        messages = serializers.ListField(child=serializers.CharField())
        return {**super().get_fields(), "fields": serializers.DictField(child=messages, help_text="Messages by field.")}


class ErrorSerializer(serializers.Serializer[Any]):
    error = ErrorDetailSerializer()


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            content = {"application/json": {"schema": self.resolve_serializer(ErrorSerializer(), "response").ref}}
            operation["responses"]["4XX"] = {"description": "The request was refused.", "content": content}
            operation["responses"]["503"] = {"description": "Try again after `Retry-After`.", "content": content}
        return operation
