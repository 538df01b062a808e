"""What can be wrong with a file, or with one of its rows."""

import json
from dataclasses import dataclass

LONGEST_QUOTE = 60
# The column by which a file of rejected rows is known.
REJECTED_AT = "rejected_at"


class BadFile(Exception):
    """The file as a whole cannot be read or written. The message names the cause and, if there is one, the fix."""


@dataclass(frozen=True)
class Problem:
    """A fault in one row. Only `value` holds the file's content, so the rest may be kept and shown to any staff."""

    place: str
    column: str | None
    value: str | None
    cause: str

    def __str__(self) -> str:
        where = f"{self.place}, column {self.column}" if self.column else self.place
        return f"{where}: {self.cause}" if self.value is None else f"{where}: {quoted(self.value)} {self.cause}"


def quoted(text: str) -> str:
    """Shorten a file's text for a message, and escape what a terminal would obey."""
    short = text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…"
    return json.dumps(short, ensure_ascii=not short.isprintable())
