"""Splits text into numbered lines and records.

DuckDB's own CSV reader does not tell which line a row came from, and its sniffer may skip rows that look like a
title. Here every line after the header is in exactly one record, and a malformed record is kept to be reported.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import TextIOWrapper

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cmb.batch import dialects
from cmb.batch.headers import HeaderMatcher
from cmb.batch.options import Dialect
from cmb.batch.problems import Advice, BadFile

BLOCK_CHARACTERS = 4 << 20
LONGEST_LINE = 4 << 20
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t|"


class Lines:
    """A text file, read in blocks of whole lines."""

    def __init__(self, file: TextIOWrapper) -> None:
        self.file = file
        self.number = 1
        self.ahead = self._read(BLOCK_CHARACTERS).removeprefix("\ufeff")

    def skip(self, count: int) -> None:
        self.ahead = "".join(self.ahead.split("\n", count)[count:])
        self.number += count

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Each block, without its last line end, and the number of its first line."""
        block, self.ahead = self.ahead, ""
        while block := block or self._read(BLOCK_CHARACTERS):
            first, block = self.number, block.removesuffix("\n")
            self.number += block.count("\n") + 1
            yield first, block
            block = ""

    def overrun(self) -> Iterator[str]:
        """Single lines past the end of a block, for a quoted value that goes on."""
        while line := self._read(0):
            self.number += 1
            yield line

    def _read(self, size: int) -> str:
        block = self.file.read(size)
        rest = self.file.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            line = self.number + block.count("\n")
            raise BadFile(f"Line {line} is longer than {LONGEST_LINE:,} characters.")
        return block + rest


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines: int


def find_header(start: str, matcher: HeaderMatcher, given: Sequence[str], constants: Sequence[str]) -> Header:
    """The first line, and the separator, that name every required column; failing that, the nearest miss."""
    lines = [line.replace("\r", "") for line in start.split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]]
    candidates = [
        Header(next(csv.reader([line[: csv.field_size_limit()]], delimiter=mark, skipinitialspace=True)), mark, number)
        for number, line in enumerate(lines, start=1)
        if line.strip()
        for mark in SEPARATORS
    ]
    if given:
        fitting = (header.separator for header in candidates if len(header.names) == len(given))
        # The first record may run over several lines, or have quotes that are its own.
        commonest = max(SEPARATORS, key="".join(lines).count)
        return Header(list(given), next(fitting, commonest), 0)
    if not candidates:
        raise BadFile(f"No header in the first {HEADER_WITHIN_LINES} lines.")

    def merit(header: Header) -> tuple[int, int, int, int]:
        names = [*header.names, *constants]
        found = matcher.find(names)
        essentials = sum(column.name in found for column in matcher.columns if column.essential)
        return -len(matcher.missing(names)), essentials, -header.lines, len(header.names)

    header = max(candidates, key=merit)
    if not matcher.missing([*header.names, *constants]):
        _refuse_rows_above(header, candidates, matcher)
    return header


def _refuse_rows_above(header: Header, lines: Sequence[Header], matcher: HeaderMatcher) -> None:
    """Sorting or shuffling a file moves its header down, and the rows above it would pass for a title."""
    found = matcher.find(header.names)
    needed = [
        found[column.name][0]
        for column in matcher.columns
        if (column.required or column.essential) and column.name in found
    ]
    for line in lines:
        alike = line.separator == header.separator and len(line.names) == len(header.names) > 1
        if alike and line.lines < header.lines and all(line.names[position].strip() for position in needed):
            raise BadFile(
                f"Line {line.lines} looks like a row, but is above the header on line {header.lines}. "
                "Move the header to the top, or delete what is above it."
            )


def numbered_lines(first: int, block: str) -> pa.Table:
    lines = pc.split_pattern(pa.array([block]), "\n").flatten()
    return pa.table({"line": np.arange(first, first + len(lines)), "text": lines})


def records(lines: Lines, separator: str, dialect: Dialect | None, watch: Callable[[str], None]) -> Iterator[pa.Table]:
    """Tables of `line`, trimmed `cells` and `misquoted`, with a row for every record, however many cells it has."""
    marks = ['"'] if dialects.has_quotes(dialect, separator) else []
    if dialects.has_escapes(dialect, separator):
        marks += ["\\\n", f"\\{separator}"]
    for first, block in lines.blocks():
        watch(block)
        if any(mark in block for mark in marks) or block.endswith("\\"):
            numbers, cells, misquoted = _quoted_records(first, block, lines, separator, dialect)
        else:
            table = numbered_lines(first, block)
            numbers, cells = table["line"], pc.split_pattern(table["text"].chunk(0), separator)
            misquoted = np.zeros(len(cells), dtype=bool)
        cells = pa.ListArray.from_arrays(cells.offsets, pc.utf8_trim_whitespace(cells.values))
        yield pa.table({"line": numbers, "cells": cells, "misquoted": misquoted})


def _quoted_records(
    first: int, block: str, lines: Lines, separator: str, dialect: Dialect | None
) -> tuple[pa.Array, pa.Array, pa.Array]:
    texts = block.split("\n")

    def source() -> Iterator[str]:
        yield from (text + "\n" for text in texts)
        yield from lines.overrun()

    if dialects.has_escapes(dialect, separator):
        quote = '"' if dialects.has_quotes(dialect, separator) else None
        escaped = dialects.keeping_escapes(source(), separator)
        reader = csv.reader(escaped, delimiter=separator, escapechar="\\", quotechar=quote, strict=True)
    else:
        ordinary = dialects.from_spark(source()) if dialect == "spark" else source()
        reader = csv.reader(ordinary, delimiter=separator, skipinitialspace=True, strict=True)
    numbers, rows, misquoted = [], [], []
    while (index := reader.line_num) < len(texts):
        try:
            rows.append(next(reader))
            misquoted.append(False)
        except csv.Error as error:
            # Past its own line there is no telling which rows a stray quote has swallowed.
            if reader.line_num > index + 1 or "field limit" in str(error):
                may_be_escaped = not dialect and (separator == "\t" or '\\"' in block)
                raise BadFile(
                    f"Line {first + index} opens a quote that is not closed, "
                    f"or has a value of over {csv.field_size_limit():,} characters"
                    + (f": close it, or {Advice.DIALECT}." if may_be_escaped else ".")
                ) from None
            rows.append(texts[index].split(separator))
            misquoted.append(True)
        numbers.append(first + index)
    return pa.array(numbers), pa.array(rows, pa.list_(pa.string())), pa.array(misquoted)
