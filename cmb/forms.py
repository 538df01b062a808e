"""Form fields that several apps' pages share."""

from typing import Any

from django import forms


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser counts a line break as one character against `maxlength`, then sends two.
        return (super().to_python(value) or "").replace("\r\n", "\n")
