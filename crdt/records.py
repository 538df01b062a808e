"""Elements, and positions in their order: by score, then member, then key, all descending."""

import base64
import math
import re
import struct
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from crdt.errors import InvalidInput

Text = str | bytes
Entry = tuple[float, bytes, bytes]  # score, member, key: compares in the store's order
Bound = tuple[float, bytes] | Entry

_BASE64 = r"(?:[\w-]{4})*(?:[\w-]{2}==|[\w-]{3}=)?"
_CURSOR = re.compile(rf"(\d{{1,20}})A({_BASE64})(?:\.({_BASE64}))?", re.ASCII)


def to_bytes(text: Text) -> bytes:
    if isinstance(text, bytes):
        return text
    try:
        return text.encode()
    except AttributeError, UnicodeEncodeError:
        raise InvalidInput(f"A key or member must be bytes or valid text, not {text!r:.60}.") from None


def to_score(number: float) -> float:
    try:
        if math.isfinite(number):
            return float(number)
    except TypeError, OverflowError:
        pass
    raise InvalidInput(f"A score must be a finite number, not {number!r:.60}.")


def finite(score: float) -> float:
    """JSON has no infinity. Only a write made directly in Redis can store one."""
    return max(-sys.float_info.max, min(score, sys.float_info.max))


@dataclass(frozen=True, slots=True)
class Cursor:
    """A position between records. `key` only tells apart records of a merged select that are otherwise equal."""

    score: float
    member: Text = b""
    key: Text | None = None

    def __post_init__(self) -> None:
        with suppress(TypeError, OverflowError):
            if not math.isnan(self.score):
                return
        raise InvalidInput(f"A cursor's score must be a number, not {self.score!r:.60}.")

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _CURSOR.fullmatch(text)
        if not match or int(match[1]) >= 2**64:
            raise InvalidInput("A cursor is the score's 64 bits in decimal, 'A', and the member in URL-safe base64.")
        (score,) = struct.unpack(">d", int(match[1]).to_bytes(8))
        key = None if match[3] is None else base64.urlsafe_b64decode(match[3])
        return cls(score, base64.urlsafe_b64decode(match[2]), key)

    def __str__(self) -> str:
        parts = [self.member] if self.key is None else [self.member, self.key]
        encoded = b".".join(base64.urlsafe_b64encode(to_bytes(part)) for part in parts)
        return f"{int.from_bytes(struct.pack('>d', self.score))}A{encoded.decode()}"

    def as_start(self) -> Bound:
        """What the entries after this position are less than."""
        position = float(self.score), to_bytes(self.member)
        return position if self.key is None else (*position, to_bytes(self.key))

    def as_stop(self) -> Bound:
        """What the entries before this position are greater than."""
        return (float(self.score), to_bytes(self.member) + b"\0") if self.key is None else self.as_start()


class Record(NamedTuple):
    key: bytes
    member: bytes
    score: float

    @property
    def cursor(self) -> Cursor:
        """Pass it as `start` to get the records after this one."""
        return Cursor(self.score, self.member, self.key)
