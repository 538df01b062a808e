"""Roshi's requests and replies."""

import base64
import re
from functools import lru_cache
from http import HTTPStatus
from typing import Annotated
from urllib.parse import parse_qsl

import msgspec

from crdt.errors import InvalidInput
from crdt.farm.pages import MERGED, Pages
from crdt.farm.selects import Query
from crdt.limits import MAX_TUPLES
from crdt.records import Cursor, Entry, finite

_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_FALSE = ("", "0", "f", "F", "false", "False", "FALSE")


class _Tuple(msgspec.Struct, gc=False):
    key: bytes
    score: float
    member: bytes


_TUPLES = msgspec.json.Decoder(Annotated[list[_Tuple], msgspec.Meta(max_length=MAX_TUPLES)] | None)
_KEYS = msgspec.json.Decoder(list[bytes] | None)
_encode = msgspec.json.Encoder().encode


def parse_tuples(body: bytes) -> list[Entry]:
    return [(item.score, item.member, item.key) for item in _decode(_TUPLES, body) or ()]


def parse_keys(body: bytes) -> list[bytes]:
    return _decode(_KEYS, body) or []


@lru_cache(maxsize=64)
def parse_query(query: bytes) -> Query:
    text = query.decode("latin-1")
    if re.search(r";|%(?![0-9a-fA-F]{2})", text):
        raise InvalidInput("The query has a semicolon or a bad % escape.")
    given = dict(reversed(parse_qsl(text, keep_blank_values=True)))  # the first of repeated parameters wins
    start, stop = (Cursor.parse(given[name]) if given.get(name) else None for name in ("start", "stop"))
    if given.get("offset") and (start or stop):
        raise InvalidInput("Give either an offset or cursors, not both.")
    if given.get("backwards", "") not in _TRUE + _FALSE:
        raise InvalidInput("backwards must be true or false.")
    limit, offset = _whole_number(given, "limit", 10), _whole_number(given, "offset", 0)
    return Query(limit, offset, start, stop, given.get("coalesce") in _TRUE, given.get("backwards") in _TRUE)


def write_reply(verb: bytes, count: int, took: bytes) -> bytes:
    return b'{"duration":"%s","%s":%d}\n' % (took, verb, count)


def select_reply(pages: Pages, coalesce: bool, took: bytes) -> bytes:
    records = (
        _records(pages[MERGED]) if coalesce else dict(zip(_names(pages), map(_records, pages.values()), strict=True))
    )
    return b'{"duration":"%s","records":%s}\n' % (took, _encode(records))


def error_reply(status: int, message: str) -> bytes:
    return _encode({"code": status, "description": HTTPStatus(status).phrase, "error": message}) + b"\n"


def _decode[T](decoder: msgspec.json.Decoder[T], body: bytes) -> T:
    try:
        return decoder.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(f"Bad body: {error}") from None


def _whole_number(given: dict[str, str], name: str, default: int) -> int:
    if not (text := given.get(name)):
        return default
    if not re.fullmatch(r"\+?[0-9]{1,19}", text):
        raise InvalidInput(f"{name} must be a whole number of 64 bits, and not negative.")
    return int(text)


def duration(seconds: float) -> bytes:
    """In Go's notation."""
    if seconds < 0.001:
        return b"%.1f\xc2\xb5s" % (seconds * 1e6)
    return b"%.3fms" % (seconds * 1e3) if seconds < 1 else b"%.3fs" % seconds


def _records(page: list[Entry]) -> list[_Tuple]:
    """Whole scores go without a fraction, since clients may read them into integers."""
    return [
        _Tuple(key, (int(score) if score.is_integer() else score) if -1e21 < score < 1e21 else finite(score), member)
        for score, member, key in page
    ]


def _names(pages: Pages) -> list[str]:
    """Keys as text. Where U+FFFD for invalid bytes makes two alike, `#` and the key in base64 tell them apart."""
    try:
        return [key.decode() for key in pages]
    except UnicodeDecodeError:
        pass
    names = {key: re.sub("[\udc80-\udcff]", "\ufffd", key.decode(errors="surrogateescape")) for key in pages}
    taken = {name for key, name in names.items() if name.encode() == key}
    for key, name in names.items():
        if name.encode() != key:
            while name in taken:
                name += f"#{base64.b64encode(key).decode()}"
            names[key] = name
            taken.add(name)
    return list(names.values())
