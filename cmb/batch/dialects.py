"""How databases and Spark escape text, and the signs that a file needs one of these dialects.

Nothing here chooses a dialect: `\\n` in a file may be a line break or two characters, and only its writer knows.
"""

import re
from collections.abc import Iterable, Iterator

from cmb.batch.columns import UNCLEAR_WORDS
from cmb.batch.options import Dialect
from cmb.batch.problems import Advice

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_SPARK_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)("?)', re.DOTALL)
_NULL = re.compile(r"\\N(?![^\t,;|\n])")
_QUOTED = re.compile(r'"[^"]*"')
_NULL_WORD = re.compile("|".join(UNCLEAR_WORDS))
_ESCAPED_QUOTE = re.compile(r'\\"[^",;|\n]')
_DOUBLED_QUOTE = re.compile(r'(?<![^\t,;|\n])"[^"\\\t]*+""[^\\]')
# A writer of CSV would not have put these values in quotes, and the last takes in the start of another row.
_NEEDLESS_QUOTES = r'(?<![^\t\n])"(?:[^"\t\n{0}]+|[^"\n]*\n[^"\t]*\t[^"]*)"(?![^\t\n])'
_QUOTES_IN_TSV = re.compile(_NEEDLESS_QUOTES.format(""))
_QUOTES_IN_SPREADSHEET_TSV = re.compile(_NEEDLESS_QUOTES.format(",;"))


def has_escapes(dialect: Dialect | None, separator: str) -> bool:
    """Whether cells hold escapes such as `\\n`. PostgreSQL's CSV, unlike its text format, has none."""
    return dialect == "mysql" or (dialect == "postgres" and separator in "\t|")


def has_quotes(dialect: Dialect | None, separator: str) -> bool:
    return not has_escapes(dialect, separator) or (dialect == "mysql" and separator != "\t")


def keeping_escapes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """For the csv module, which drops every backslash: it is left only those that decide where a cell ends."""
    structural = f'"\n{separator}'
    for line in lines:
        kept = _ESCAPE.sub(lambda found: found[0] if found[1] in structural else found[0].replace("\\", r"\\"), line)
        yield kept.replace("\r\n", "\n").replace("\r", r"\\r")


def from_spark(lines: Iterable[str]) -> Iterator[str]:
    """As ordinary CSV. Spark escapes quotes and backslashes, but only inside quotes."""
    is_open = False

    def rewrite(value: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not value[2]
        return '"' + _ESCAPE.sub(lambda found: {'"': '""', "\\": "\\"}.get(found[1], found[0]), value[1]) + value[2]

    for line in lines:
        reopened = '"' * is_open
        yield _SPARK_QUOTED.sub(rewrite, reopened + line)[len(reopened) :]


def quotes_all_text(header: str, first_row: str) -> bool:
    """As the exports do, and no database's escaped format."""
    return bool(header) and '"' not in header and first_row.startswith('"') and not _NULL.search(first_row)


class Signs:
    """Watches a file that is being read as ordinary CSV for text that a dialect would read otherwise."""

    def __init__(self, separator: str, *, header: str, from_spreadsheet: bool, quotes_text: bool) -> None:
        self.is_tsv = separator == "\t"
        self.quotes = _QUOTES_IN_SPREADSHEET_TSV if from_spreadsheet else _QUOTES_IN_TSV
        self.is_ordinary = self.is_tsv and header.startswith('"')
        # In COPY's text format, backslashes need no quotes around them.
        self.may_be_copy = separator in "\t|"
        self.found = ""
        self.quotes_text = quotes_text
        #: Whether a file that seemed to quote all its text has a word such as NULL outside quotes.
        self.has_bare_null = False

    def watch(self, block: str) -> None:
        if self.quotes_text and not self.has_bare_null and any(word in block for word in UNCLEAR_WORDS):
            self.has_bare_null = bool(_NULL_WORD.search(_QUOTED.sub("", block)))
        if self.is_ordinary:
            return
        if "\\" in block:
            has_nulls = _NULL.search(block)
            everywhere = self.may_be_copy or has_nulls
            escaped = set(_ESCAPE.findall(block if everywhere else "".join(_QUOTED.findall(block))))
            if not self.is_tsv and _ESCAPED_QUOTE.search(block):
                self.found = "a backslash before a quote"
            elif escaped - set('\\"\n\t,;|ntrbfv0NZ') or (not has_nulls and _DOUBLED_QUOTE.search(block)):
                self.is_ordinary = True
            elif escaped & set("\\\n\tntr" if everywhere else "\\\n"):
                self.found = r"backslashes, as in \n or \\"
        if self.is_tsv and not self.found and '"' in block and self.quotes.search(block):
            self.found = "quotes around a value"

    def doubt(self) -> str:
        if self.is_ordinary or not self.found:
            return ""
        return f"The file has {self.found}, which may or may not be part of the text: {Advice.DIALECT}."
