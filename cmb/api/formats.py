"""JSON in and out, through msgspec."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

import msgspec
from django.utils.functional import Promise
from rest_framework import exceptions, negotiation, parsers, renderers
from rest_framework.request import Request

from cmb.errors import TooLargeError

LARGEST_BODY = 1024 * 1024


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

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = stream.read(LARGEST_BODY + 1)
        if len(body) > LARGEST_BODY:
            raise TooLargeError(f"The body is over {LARGEST_BODY} bytes.")
        try:
            return msgspec.json.decode(body)
        except RecursionError:
            raise exceptions.ParseError("The body is nested too deeply.") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise exceptions.ParseError(f"The body is not valid JSON: {error}") from None


class OnlyJSON(negotiation.DefaultContentNegotiation):
    """A view with one format need not read the Accept header."""

    def select_renderer(
        self, request: Request, renderers: Iterable[renderers.BaseRenderer], format_suffix: str | None = None
    ) -> tuple[renderers.BaseRenderer, str]:
        first, *others = renderers
        if others:
            return super().select_renderer(request, [first, *others], format_suffix)
        return first, first.media_type
