"""The kinds of notification. An app registers its own in its `hooks.py`; a new one needs no migration."""

import re
from collections.abc import Mapping
from string import Formatter
from typing import TYPE_CHECKING, Any, NamedTuple

from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext_lazy as _
from rest_framework.fields import Field

from cmb.hooks import Registry
from matching.chat.models import LONGEST_KIND

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

LIKE, MATCH, MESSAGE, WARNING = "like", "match", "message", "warning"

SOMETHING_NEW = _("You have a new notification.")

DataFields = Mapping[str, "Field[Any, Any, Any, Any]"]


class Kind(NamedTuple):
    fields: DataFields
    mutable: bool
    push_priority: int
    title: StrOrPromise
    body: StrOrPromise
    discreet_body: StrOrPromise
    shown: frozenset[str]
    """The fields that the title and the body quote."""


KINDS: Registry[Kind] = Registry("kinds of notification")


def register(
    name: str,
    fields: DataFields,
    *,
    mutable: bool = True,
    push_priority: int = 1,
    title: StrOrPromise = "",
    body: StrOrPromise = SOMETHING_NEW,
    discreet_body: StrOrPromise = SOMETHING_NEW,
) -> None:
    """`fields` describe its `data` in the OpenAPI schema. Pushes of a larger priority go first.

    A push's `title` (by default the app's name) and `body` may quote fields, as in "{name}".
    Members who turn previews off get the app's name and `discreet_body`.
    """
    if not re.fullmatch(rf"[a-z0-9_.]{{1,{LONGEST_KIND}}}", name):
        raise ImproperlyConfigured(f"A kind of notification is 1 to {LONGEST_KIND} of a-z 0-9 _ and ., not {name!r}.")
    # The schema has one `data` for all kinds, so a client reads each field as one type.
    for other, kind in KINDS.items():
        for field in fields.keys() & kind.fields.keys():
            if type(fields[field]) is not type(kind.fields[field]):
                raise ImproperlyConfigured(f"The field {field!r} of {name!r} has another type in {other!r}. Rename it.")
    shown = frozenset(field for text in (title, body) for field in _quoted(text))
    if unknown := shown - fields.keys():
        raise ImproperlyConfigured(f"The title or body of {name!r} quotes {min(unknown)!r}, which is no field of it.")
    KINDS.add(name, Kind(fields, mutable, push_priority, title, body, discreet_body, shown))


def _quoted(text: StrOrPromise) -> list[str]:
    return [part[1] for part in Formatter().parse(str(text)) if part[1] is not None]


def mutable() -> list[str]:
    return [name for name, kind in KINDS.items() if kind.mutable]
