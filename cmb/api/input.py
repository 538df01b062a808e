from functools import cache
from typing import Any

from rest_framework.request import Request
from rest_framework.serializers import Serializer


def validated(serializer: type[Serializer[Any]], request: Request, *, partial: bool = False) -> dict[str, Any]:
    """The request's body, checked. Anything wrong becomes a 400 that names the field."""
    return dict(_shared(serializer, partial).run_validation(request.data))


@cache
def _shared(serializer: type[Serializer[Any]], partial: bool) -> Serializer[Any]:
    """Validating keeps no state, and making a serializer's fields takes longer than using them."""
    return serializer(partial=partial)
