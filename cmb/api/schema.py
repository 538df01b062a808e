"""Gives the OpenAPI schema its sections, error codes and examples of replies, from each app's `reference.toml`."""

import re
from fnmatch import fnmatchcase
from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry
from rest_framework import serializers

from cmb.api.errors import error_body
from cmb.api.reference import ErrorCode, reference
from cmb.routes import API_PREFIX

_ONE_OF = re.compile(r"One of: ([^,.]+)")
_RETRY_AFTER = {"Retry-After": {"description": "Seconds, with 429 and 503.", "schema": {"type": "integer"}}}


class ErrorDetailSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="Stable; branch on this.")
    message = serializers.CharField(help_text="For a developer to read.")
    details = serializers.DictField(required=False, help_text="Only with the codes whose meaning describes it.")

    def get_fields(self) -> dict[str, Any]:
        # A serializer cannot declare an attribute called `fields`.
        messages = serializers.ListField(child=serializers.CharField())
        return {**super().get_fields(), "fields": serializers.DictField(child=messages, help_text="Messages by field.")}


class ErrorSerializer(serializers.Serializer[Any]):
    error = ErrorDetailSerializer()


class Schema(AutoSchema):
    def get_tags(self) -> list[str]:
        first = self.path.removeprefix(API_PREFIX).partition("/")[0]
        return [name for name, section in reference().sections.items() if first in section.routes] or [first]

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            errors = self._errors_of(operation)
            for status in ("4XX", "503"):
                operation["responses"][status] = self._refusal(
                    {code: error for code, error in errors.items() if str(error.status)[0] == status[0]}
                )
        return operation

    def query_names(self, method: str, registry: ComponentRegistry) -> frozenset[str]:
        """One operation's query parameters, without the time that the whole schema takes."""
        self.method, self.registry, self.path, self.path_regex = method, registry, "", ""
        self.view.request = None  # type: ignore[assignment]
        self.view.kwargs = {}
        return frozenset(one["name"] for one in self._get_parameters() if one["in"] == "query")

    def _errors_of(self, operation: dict[str, Any]) -> dict[str, ErrorCode]:
        names = {f"{self.method} {self.path.removeprefix(API_PREFIX)}"}
        names.update(parameter["in"] for parameter in operation.get("parameters", ()))
        if "requestBody" in operation:
            names.add("body")
        if any(operation.get("security", ())):
            names.add("token")
        return {
            code: error
            for code, error in reference().errors.items()
            if any(fnmatchcase(name, pattern) for name in names for pattern in error.routes)
        }

    def _refusal(self, errors: dict[str, ErrorCode]) -> dict[str, Any]:
        content = {
            "schema": self.resolve_serializer(ErrorSerializer(), "response").ref,
            "examples": {code: {"value": error_body(code, error.description)} for code, error in errors.items()},
        }
        lines = (f"- {error.status} `{code}`: {error.description}" for code, error in errors.items())
        return {"description": "\n".join(lines), "headers": _RETRY_AFTER, "content": {"application/json": content}}


def finish(result: dict[str, Any], generator: Any, **_: Any) -> dict[str, Any]:
    """A post-processing hook of drf-spectacular."""
    result["info"]["description"] = reference().introduction
    result["tags"] = [{"name": name, "description": one.description} for name, one in reference().sections.items()]
    for component, shape in result["components"]["schemas"].items():
        if component.endswith("Request") or component.startswith("Error"):  # Their operations have examples.
            continue
        module = getattr(generator.registry[component, "schemas"].object, "__module__", "")
        for name, field in shape.get("properties", {}).items():
            example = reference().example(module, component, name)
            if listed := _ONE_OF.match(field.get("description", "")):
                example = listed[1]
            if example is not None and not {"$ref", "allOf"} & field.keys():
                field["example"] = example
    return result
