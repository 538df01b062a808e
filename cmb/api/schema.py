"""Gives the OpenAPI schema its sections, error codes and examples of replies, from each app's `reference.toml`."""

import inspect
import re
from fnmatch import fnmatchcase
from typing import Any

from drf_spectacular.drainage import get_override
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry
from rest_framework import serializers

from cmb.api.enums import name_enums
from cmb.api.errors import FIELD_CODES, error_body
from cmb.api.formats import JSONRenderer
from cmb.api.input import BodySerializer
from cmb.api.reference import ErrorCode, reference
from cmb.routes import API_PREFIX

_ONE_OF = re.compile(r"One of: ([^,.]+)")
_RETRY_AFTER = {"Retry-After": {"description": "Seconds.", "schema": {"type": "integer"}}}


class ErrorDetailSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="Stable; branch on this.")
    message = serializers.CharField(help_text="For a developer to read.")
    details = serializers.DictField(required=False, help_text="Only with the codes whose meaning describes it.")

    def get_fields(self) -> dict[str, Any]:
        # A serializer cannot declare an attribute called `fields`.
        meanings = "".join(f"\n- `{code}`: {meaning}" for code, meaning in FIELD_CODES.items())
        about = {
            "fields": "Messages by field, for a developer to read.",
            "field_codes": f"A code for each message in `fields`. An open set: the error's own code, or\n{meanings}",
        }
        return super().get_fields() | {
            name: serializers.DictField(child=serializers.ListField(child=serializers.CharField()), help_text=text)
            for name, text in about.items()
        }


class ErrorSerializer(serializers.Serializer[Any]):
    error = ErrorDetailSerializer()


class Schema(AutoSchema):
    _is_within_body = False

    def get_tags(self) -> list[str]:
        first = self.path.removeprefix(API_PREFIX).partition("/")[0]
        return [name for name, section in reference().sections.items() if first in section.routes] or [first]

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            for reply in operation["responses"].values():
                _offer_as_bytes(reply.get("content", {}))
            errors = self._errors_of(operation)
            for status in sorted({error.status for error in errors.values()}):
                alike = {code: error for code, error in errors.items() if error.status == status}
                operation["responses"].setdefault(str(status), self._refusal(status, alike))
        return operation

    def get_description(self) -> str:  # type: ignore[override]
        """A base class's docstring is for those who write views."""
        description = super().get_description()
        inherited = (inspect.cleandoc(base.__doc__ or "") for base in type(self.view).__mro__[1:])
        return "" if description in inherited else description

    def _map_basic_serializer(self, serializer: Any, direction: str) -> dict[str, Any]:
        was_within = self._is_within_body
        self._is_within_body = is_strict = was_within or isinstance(serializer, BodySerializer)
        try:
            shape: dict[str, Any] = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        finally:
            self._is_within_body = was_within
        if not (type(serializer).__doc__ or get_override(serializer, "description")):
            shape.pop("description", None)  # It is a base class's.
        fields = shape.get("properties", {})
        if direction == "request":
            if is_strict and fields:
                shape["additionalProperties"] = False
            for field in fields.values():
                _move_default_to_description(field)
        elif always := [name for name in fields if name in shape.get("required", ()) or _is_sent(serializer, name)]:
            shape["required"] = sorted(always)
        return shape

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

    def _refusal(self, status: int, errors: dict[str, ErrorCode]) -> dict[str, Any]:
        content = {
            "schema": self.resolve_serializer(ErrorSerializer(), "response").ref,
            "examples": {code: {"value": error_body(code, error.description)} for code, error in errors.items()},
        }
        lines = (f"- `{code}`: {error.description}" for code, error in errors.items())
        headers = {"headers": _RETRY_AFTER} if status in (429, 503) else {}
        return {"description": "\n".join(lines), **headers, "content": {"application/json": content}}


def _is_sent(serializer: Any, name: str) -> bool:
    """Whether a reply always has a field that a request may leave out."""
    if isinstance(serializer, BodySerializer) or serializer.fields[name].default is not serializers.empty:
        return True
    return isinstance(serializer, serializers.ModelSerializer) and name not in serializer._declared_fields


def _offer_as_bytes(content: dict[str, Any]) -> None:
    """openapi-python-client reads a file under this media type alone."""
    for one in list(content.values()):
        if one.get("schema", {}).get("format") == "binary":
            content.setdefault("application/octet-stream", {"schema": dict(one["schema"])})


def _move_default_to_description(field: dict[str, Any]) -> None:
    """openapi-typescript makes a field with a `default` required."""
    if "default" in field:
        default = JSONRenderer().render(field.pop("default")).decode() or "null"
        field["description"] = f"{field.get('description', '')} By default `{default}`.".lstrip()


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
            if example is not None and not {"$ref", "allOf", "enum"} & field.keys():
                field["example"] = example
    name_enums(result["components"]["schemas"])
    return result
