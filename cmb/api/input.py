from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from django.utils.functional import cached_property
from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail
from rest_framework.request import Request
from rest_framework.utils.serializer_helpers import BindingDict

# An error quotes unknown names, and must stay small.
MOST_NAMED = 10
LONGEST_NAME = 64
_NESTING = (serializers.BaseSerializer, serializers.ListField, serializers.DictField)


class BodySerializer(serializers.Serializer[Any]):
    """A request's body. DRF would drop a misspelt field, and report a change that it did not make."""

    @cached_property
    def fields(self) -> BindingDict:
        return _shared_fields(type(self), self.partial)

    def to_internal_value(self, data: Any) -> Any:
        if unknown := dict(islice(_unknown_fields(self, data), MOST_NAMED)):
            raise serializers.ValidationError(unknown, code="unknown_field")
        return super().to_internal_value(data)


def _unknown_fields(field: Any, data: Any, path: str = "") -> Iterator[tuple[str, list[str]]]:
    """At any depth, each with its message. A nested serializer may be of any class."""
    if isinstance(field, serializers.Serializer) and isinstance(data, dict):
        for name, value in data.items():
            if name not in field.fields:
                known = ", ".join(name for name, one in field.fields.items() if not one.read_only)
                yield path + name[:LONGEST_NAME], [f"There is no such field. These exist: {known}."]
            elif isinstance(value, dict | list) and not field.fields[name].read_only:
                yield from _unknown_fields(field.fields[name], value, f"{path}{name}.")
    elif isinstance(child := getattr(field, "child", None), _NESTING) and isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _unknown_fields(child, value, f"{path}{str(key)[:LONGEST_NAME]}.")


def unknown_parameters(given: Iterable[str], known: Collection[str]) -> dict[str, list[str]]:
    """The names in a query that the operation does not take, each with its message."""
    unknown = [name for name in given if name not in known]
    if not unknown:
        return {}
    advice = f"These exist: {', '.join(sorted(known))}." if known else "This operation takes none."
    message = ErrorDetail(f"There is no such query parameter. {advice}", "unknown_field")
    return {name[:LONGEST_NAME]: [message] for name in unknown[:MOST_NAMED]}


def validated(serializer: type[BodySerializer], request: Request, *, partial: bool = False) -> dict[str, Any]:
    """The request's body, checked. Anything wrong becomes a 400 that names the field."""
    return dict(_shared(serializer, partial).run_validation(request.data))


@cache
def _shared(kind: type[BodySerializer], partial: bool) -> BodySerializer:
    """Validating keeps no state, and a model's serializer is slow to find its validators."""
    return kind(partial=partial)


@cache
def _shared_fields(kind: type[BodySerializer], partial: bool) -> BindingDict:
    """Building a serializer's fields takes longer than using them, and they keep nothing of a request."""
    return super(BodySerializer, kind(partial=partial)).fields
