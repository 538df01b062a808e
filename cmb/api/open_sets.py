"""For a reply's field whose values will grow. A client generated from an `enum` would fail on a new one."""

from collections.abc import Iterable

from drf_spectacular.utils import extend_schema_field
from rest_framework.fields import CharField


class OpenSetField(CharField):
    def __init__(self, known: Iterable[str], *, help_text: str = "") -> None:
        values = list(known)
        listed = ", ".join(f"`{value}`" for value in values)
        super().__init__(help_text=f"An open set: ignore what you do not know. So far {listed}. {help_text}".strip())
        extend_schema_field({"type": "string", "x-extensible-enum": values, "example": values[0]})(self)  # type: ignore[type-var]
