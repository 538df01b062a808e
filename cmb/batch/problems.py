"""What can be wrong with a file, or with one of its rows."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

LONGEST_QUOTE = 60
# The column by which a file of rejected rows is known.
REJECTED_AT = "rejected_at"


class Advice(StrEnum):
    """How a message asks for one of the `ReadOptions`. A page, which has no flags, passes messages through `reword`."""

    ENCODING = "save it as UTF-8, or pass its encoding, as in --encoding cp1252 or --encoding utf-16"
    DATE_ORDER = "pass --date-order dmy or --date-order mdy"
    DECIMAL = "pass --decimal point or --decimal comma"
    TIMEZONE = "pass --timezone"
    RENAME = "pass --rename THEIRS=OURS for a column under another name"
    HEADER = "pass --header NAME,NAME,… if the file has no header"
    DEFAULT = "pass --default COLUMN=VALUE to give every row the same"
    DIALECT = "pass --dialect postgres (for COPY as text), mysql or spark if that wrote the file, or else --dialect csv"
    NULL = "pass --null WORD for each word that means no value, or --null '' if none does"


_WITHOUT_OPTIONS = {
    Advice.ENCODING: "save it as UTF-8",
    Advice.DATE_ORDER: "write dates as 1996-01-31",
    Advice.DECIMAL: "write numbers as 1234.5",
    Advice.TIMEZONE: "write dates without a time, and times with their offset",
    Advice.RENAME: "rename the column in the file",
    Advice.HEADER: "add a header if the file has none",
    Advice.DEFAULT: "add the column",
    Advice.DIALECT: "save it as ordinary CSV or as a workbook",
    Advice.NULL: "leave the cell empty if it has no value",
}


def advice_in(message: str) -> list[Advice]:
    return [advice for advice in Advice if advice in message]


def reword(message: str, wording: Mapping[Advice, str]) -> str:
    """Put a page's own clauses in place of flags. Where it has none, say how to change the file instead."""
    for advice in advice_in(message):
        message = message.replace(advice, wording.get(advice, _WITHOUT_OPTIONS[advice]))
    return message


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
