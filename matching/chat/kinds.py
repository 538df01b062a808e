"""The kinds of notification. An app registers its own in its `hooks.py`; a new one needs no migration."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from django.core.exceptions import ImproperlyConfigured
from rest_framework.fields import Field

from cmb.hooks import Registry
from matching.chat.models import LONGEST_KIND

MATCH, MESSAGE, WARNING = "match", "message", "warning"

DataFields = Mapping[str, "Field[Any, Any, Any, Any]"]


class Kind(NamedTuple):
    fields: DataFields
    mutable: bool
    push_priority: int


KINDS: Registry[Kind] = Registry("kinds of notification")


def register(name: str, fields: DataFields, *, mutable: bool = True, push_priority: int = 1) -> None:
    """`fields` describe its `data` in the OpenAPI schema. Pushes of a larger priority go first."""
    if not re.fullmatch(rf"[a-z0-9_.]{{1,{LONGEST_KIND}}}", name):
        raise ImproperlyConfigured(f"A kind of notification is 1 to {LONGEST_KIND} of a-z 0-9 _ and ., not {name!r}.")
    # The schema has one `data` for all kinds, so a client reads each field as one type.
    for other, kind in KINDS.items():
        for field in fields.keys() & kind.fields.keys():
            if type(fields[field]) is not type(kind.fields[field]):
                raise ImproperlyConfigured(f"The field {field!r} of {name!r} has another type in {other!r}. Rename it.")
    KINDS.add(name, Kind(fields, mutable, push_priority))


def mutable() -> list[str]:
    return [name for name, kind in KINDS.items() if kind.mutable]
