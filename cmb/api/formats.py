"""JSON in and out, through msgspec."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

import msgspec
from django.utils.functional import Promise
from rest_framework import exceptions, negotiation, parsers, renderers
from rest_framework.request import Request

from cmb.errors import DomainError, TooLargeError

LARGEST_BODY = 1024 * 1024
DEEPEST_NESTING = 16
MOST_VALUES = 20_000


def _plain(value: object) -> str:
    if isinstance(value, str | Promise):
        return "".join(str(value))  # msgspec refuses subclasses of str, such as DRF's ErrorDetail.
    raise NotImplementedError(f"{type(value).__name__} has no JSON form")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


class JSONRenderer(renderers.BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: object = None) -> bytes:
        return b"" if data is None else _encode(data)


class JSONParser(parsers.BaseParser):
    media_type = "application/json"
    refuses_null_characters = True

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = stream.read(LARGEST_BODY + 1)
        if len(body) > LARGEST_BODY:
            raise TooLargeError(f"The body is over {LARGEST_BODY} bytes.")
        try:
            data = msgspec.json.decode(body)
        except RecursionError:
            raise _too_deep() from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise exceptions.ParseError(f"The body is not valid JSON: {error}") from None
        # Few bodies need the walk: every level takes a bracket, and every value a byte.
        may_have_null = self.refuses_null_characters and b"\\u0000" in body
        if may_have_null or len(body) > MOST_VALUES or body.count(b"[") + body.count(b"{") > DEEPEST_NESTING:
            _check_limits(data, may_have_null=may_have_null)
        return data


def _too_deep() -> exceptions.ParseError:
    return exceptions.ParseError(f"The body is nested more than {DEEPEST_NESTING} deep.")


def _check_limits(data: Any, *, may_have_null: bool) -> None:
    """Refuse, before any serializer sees it, what would be slow to validate or what PostgreSQL cannot store."""
    found: list[tuple[tuple[Any, ...], Any]] = [((), data)]
    count = 1
    for path, value in found:
        if isinstance(value, dict | list):
            if len(path) >= DEEPEST_NESTING:
                raise _too_deep()
            if (count := count + len(value)) > MOST_VALUES:
                raise TooLargeError(f"The body holds more than {MOST_VALUES} values.")
            inside = value.items() if isinstance(value, dict) else enumerate(value)
            found += [((*path, name), inner) for name, inner in inside if may_have_null or type(inner) in (dict, list)]
        if may_have_null and any(isinstance(text, str) and "\0" in text for text in (value, *path[-1:])):
            raise DomainError("Null characters are not allowed.", field=".".join(map(str, path))[:100] or "body")


class OnlyJSON(negotiation.DefaultContentNegotiation):
    """A view with one format need not read the Accept header."""

    def select_renderer(
        self, request: Request, renderers: Iterable[renderers.BaseRenderer], format_suffix: str | None = None
    ) -> tuple[renderers.BaseRenderer, str]:
        first, *others = renderers
        if others:
            return super().select_renderer(request, [first, *others], format_suffix)
        return first, first.media_type
