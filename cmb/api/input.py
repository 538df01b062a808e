from functools import cache
from typing import Any

from django.utils.functional import cached_property
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.utils.serializer_helpers import BindingDict


class BodySerializer(serializers.Serializer[Any]):
    """A request's body. DRF would drop a misspelt field, and report a change that it did not make."""

    @cached_property
    def fields(self) -> BindingDict:
        return _shared_fields(type(self), self.partial)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := [name for name in data if name not in self.fields]):
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            advice = f"There is no such field. These exist: {known}."
            raise serializers.ValidationError({name[:64]: [advice] for name in unknown[:10]})
        return super().to_internal_value(data)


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
