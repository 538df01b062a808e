"""Adds the one error shape to every operation of the OpenAPI schema."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers


class ErrorDetailSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(
        help_text="Stable; branch on this. Any operation may give: 400 `invalid` or `parse_error`,"
        " 401 `not_authenticated` or `authentication_failed`, 404 `not_found`, 411 `length_required`, 413 `too_large`,"
        " 415 `unsupported_media_type`, 429 `throttled`, 503 `unavailable`. Each names its own further codes."
    )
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
            shape = self.resolve_serializer(ErrorSerializer(), "response").ref
            content = {"application/json": {"schema": shape}}
            wait = {"Retry-After": {"description": "Seconds, with 429 and 503.", "schema": {"type": "integer"}}}
            for status, meaning in (("4XX", "The request was refused."), ("503", "Try again shortly.")):
                operation["responses"][status] = {"description": meaning, "headers": wait, "content": content}
        return operation
