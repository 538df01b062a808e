"""The JSON frames of the stream, and the reasons for which it closes."""

from typing import Annotated, Any

import msgspec

from cmb.api.errors import error_body
from cmb.errors import DomainError, TooLargeError, UnavailableError
from matching.chat.change_pages import ChangePage
from matching.chat.cursors import cursor_at

LARGEST_FRAME = 1024


class Hello(msgspec.Struct, forbid_unknown_fields=True):
    token: str
    cursor: str | None = None


class Typing(msgspec.Struct, tag="typing", forbid_unknown_fields=True):
    match_id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-zA-Z_-]{24}\Z")]


class Ack(msgspec.Struct, tag="ack", forbid_unknown_fields=True):
    cursor: str


class SignedOutError(DomainError):
    status = 401
    code = "authentication_failed"
    message = "This token is not valid. Sign in again."


class TooSlowError(DomainError):
    status = 408
    code = "request_timeout"
    message = "The app took too long to send its first frame, or to read."


class ReplacedError(DomainError):
    status = 409
    code = "too_many_streams"
    message = "This member has opened too many other streams."


HELLO = msgspec.json.Decoder(Hello)
LATER = msgspec.json.Decoder(Typing | Ack)
HEARTBEAT = '{"type":"heartbeat"}'


def decode[T](decoder: msgspec.json.Decoder[T], message: dict[str, Any]) -> T:
    content = message.get("text") or message.get("bytes") or ""
    if len(content) > LARGEST_FRAME:
        raise TooLargeError(f"A frame is over {LARGEST_FRAME} characters.")
    try:
        return decoder.decode(content)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DomainError(f"This frame is not valid: {error}", code="parse_error") from None


def encode(body: object) -> str:
    return msgspec.json.encode(body).decode()


def changes(viewer: int, page: ChangePage) -> str:
    cursor = cursor_at(viewer, page.last_number)
    return encode({"type": "changes", "results": page.changes, "cursor": cursor, "more": page.has_more})


def farewell(error: DomainError) -> list[dict[str, Any]]:
    """The ASGI messages that end a stream: the API's error, and a close code of 4000 plus its status."""
    body = {"type": "error", **error_body(error.code, error.message)}
    if error.retry_after or isinstance(error, UnavailableError):
        body["retry_after"] = error.retry_after or 1
    return [
        {"type": "websocket.send", "text": encode(body)},
        {"type": "websocket.close", "code": 4000 + error.status, "reason": error.code},
    ]
