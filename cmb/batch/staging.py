"""Copies each part of a batch, in whatever format, into the table `raw`: a row's place, and its cells as text."""

import codecs
import csv
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from compression import zstd
from itertools import batched, islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cmb.batch import dialects, text, workbooks
from cmb.batch.columns import Column, Date, Vector
from cmb.batch.engine import Database, identifier, literal
from cmb.batch.headers import HeaderMatcher, fold
from cmb.batch.options import ReadOptions
from cmb.batch.problems import REJECTED_AT, Advice, BadFile, quoted
from cmb.batch.sources import PARQUET, ZIP, Part, unzipped

# `_line` holds the part's index above this many bits, and the line number below.
LINE_BITS = 40
MOST_JSON_KEYS = 1000
# A comment above the objects is then reported as a bad line, rather than as a missing header.
JSON_START = re.compile(r"((#|//|`).*\n\s*+)*+\{")
PARQUET_BLOCK_BYTES = 8 << 20
SHEET_BLOCK_ROWS = 10_000
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, pa.ArrowException)

# Each name in a file, with the SQL for its cell.
Cells = list[tuple[str, str]]


class Stager:
    """`nested` names a column which, if the file has it, holds lists of records that each become a row."""

    def __init__(self, database: Database, columns: Sequence[Column], options: ReadOptions, nested: str) -> None:
        self.database = database
        self.columns = columns
        self.options = options
        self.nested = nested
        self.matcher = HeaderMatcher(columns, options)
        self.headers: dict[str, str] = {}
        self.ignored: dict[str, None] = {}
        self.has_delimited_text = False
        #: Whether a cell that reads NULL or NA could mean no value, for all that the format and options say.
        self.null_is_unclear = False
        #: Why the file is refused. Reading goes on a little, so that one run can name every option that it needs.
        self.refusals: list[str] = []
        self.names: set[str] = set()
        self.is_empty = True
        self.bytes = 0
        cells = [f"{column.cell} VARCHAR" for column in columns]
        lists = [f"{column.floats} FLOAT[]" for column in columns if isinstance(column, Vector)]
        database.execute(f"CREATE TABLE raw (_line BIGINT, _fault VARCHAR, _text VARCHAR, {', '.join(cells + lists)})")
        database.execute("CREATE TABLE parts (part BIGINT, prefix VARCHAR)")

    def stage(self, index: int, part: Part, advance: Callable[[float], object]) -> None:
        """`advance` is told how many more of the part's bytes have been read."""
        self.part, self.first_line = part, index << LINE_BITS
        self.null_words = list(self.options.null)
        self.may_hold_bson = False
        is_parquet, is_workbook = part.starts_with(PARQUET), part.starts_with(ZIP)
        prefix = f"{part.label} {'row' if is_parquet or is_workbook else 'line'} ".lstrip()
        self.database.execute(f"INSERT INTO parts VALUES ({index}, {literal(prefix)})")
        try:
            if is_parquet:
                self._stage_parquet(advance)
            elif is_workbook:
                self._stage_workbook()
            else:
                self._stage_any_text(advance)
        except BadFile as error:
            self._refuse(str(error))
        except DAMAGE as error:
            self._refuse(f"The file is damaged or cut short: {error}")

    def _refuse(self, cause: str) -> None:
        self.refusals.append(f"{self.part.label}: {cause}" if self.part.label else cause)

    def _stage_any_text(self, advance: Callable[[float], object]) -> None:
        self.may_hold_bson = True
        try:
            self._stage_text(advance, self.options.encoding, "strict")
        except UnicodeError:
            self.refusals.clear()
            self._refuse(f"The file is not {self.options.encoding} text: {Advice.ENCODING}.")
            # Nothing is loaded from this reading. It only finds what else the file needs.
            is_wide = any(map(self.part.starts_with, (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)))
            self._stage_text(advance, "utf-16" if is_wide else "utf-8", "replace")

    def _stage_text(self, advance: Callable[[float], object], encoding: str, errors: str) -> None:
        # MySQL leaves a carriage return in a value as it is.
        newline = "\n" if self.options.dialect == "mysql" else None
        with self.part.path.open("rb") as file:
            lines = text.Lines(io.TextIOWrapper(unzipped(file), encoding, errors, newline))
            done = 0

            def report() -> None:
                nonlocal done
                advance(file.tell() - done)
                done = file.tell()

            start = lines.ahead.lstrip()
            if JSON_START.match(start):
                self._stage_json(lines, report)
            elif start.startswith("[") and start[1:].lstrip().startswith("{"):
                raise BadFile(
                    "The file is one JSON array. Write one object per line (JSON Lines), as jq -c '.[]' does."
                )
            elif start or len(lines.ahead) >= text.BLOCK_CHARACTERS:
                self._stage_delimited(lines, report)

    def _stage_delimited(self, lines: text.Lines, report: Callable[[], None]) -> None:
        self.has_delimited_text = True
        header = text.find_header(lines.ahead, self.matcher, self.options.header, list(self.part.constants))
        heading = lines.ahead.split("\n", header.lines)[header.lines - 1] if header.lines else ""
        lines.skip(header.lines)
        separator, are_rejects = header.separator, REJECTED_AT in header.names
        is_export = dialects.quotes_all_text(heading, lines.ahead.partition("\n")[0])
        dialect = "csv" if are_rejects else self.options.dialect or ("csv" if is_export else None)
        is_ordinary = dialect in (None, "csv")
        if dialect == "mysql" and "" not in self.null_words:
            self.null_words.append("NULL")
        # A file of rejected rows guards every column.
        found = {} if are_rejects else self.matcher.find(header.names)
        guarded = {
            column.name for column in self.columns if column.guarded_beside and column.guarded_beside in header.names
        }
        verbatim = {found[c.name][0] for c in self.columns if c.verbatim and c.name in found.keys() - guarded}
        cells = []
        for position, name in enumerate(header.names):
            cell = rf"nullif(nullif(cells[{position + 1}], ''), '\N')"
            if dialects.has_escapes(dialect, separator):
                cell = f"unescape_backslashes({cell})"
            elif is_ordinary and position not in verbatim:
                cell = f"unescape_formula({cell})"
            cells.append((name, cell))
        stray = "has a stray quote: put the whole value in quotes, and double those inside"
        if separator == "\t" and not dialect:
            stray += f", or {Advice.DIALECT}"
        statement = self._insertion_of_cells(header, cells, stray)
        signs = dialects.Signs(
            separator, header=heading, from_spreadsheet=lines.file.newlines == "\r\n", quotes_text=is_export
        )
        signs.is_ordinary |= bool(dialect)
        for block in text.records(lines, separator, dialect, signs.watch):
            self._offer(block)
            self.database.execute(statement)
            report()
            if self.refusals:
                break
        self.null_is_unclear |= is_ordinary and not self.null_words and (signs.has_bare_null or not is_export)
        if doubt := signs.doubt():
            self._refuse(doubt)

    def _stage_workbook(self) -> None:
        """Of several sheets, the one that has the columns."""
        chosen, has_columns = None, False
        for sheet in workbooks.sheets(self.part.path):
            start = io.StringIO()
            top = islice(workbooks.rows(sheet), text.HEADER_WITHIN_LINES)
            csv.writer(start).writerows([" ".join(cell.split()) for cell in row] for row in top)
            header = text.find_header(start.getvalue(), self.matcher, self.options.header, list(self.part.constants))
            fits = not self.matcher.missing([*header.names, *self.part.constants])
            if chosen and has_columns and fits:
                names = f"{quoted(chosen[0].name)} and {quoted(sheet.name)}"
                raise BadFile(f"The sheets {names} both have the columns. Save each as a file of its own.")
            if fits or not chosen:
                chosen, has_columns = (sheet, header), fits
        if not chosen:
            return
        sheet, header = chosen
        self.null_is_unclear |= not self.null_words
        cells = [(name, f"nullif(cells[{position}], '')") for position, name in enumerate(header.names, start=1)]
        statement, first = self._insertion_of_cells(header, cells), header.lines + 1
        for rows in batched(islice(workbooks.rows(sheet), header.lines, None), SHEET_BLOCK_ROWS, strict=False):
            numbers = np.arange(first, first + len(rows))
            self._offer(pa.table({"line": numbers, "cells": list(rows), "misquoted": np.zeros(len(rows), dtype=bool)}))
            self.database.execute(statement)
            first += len(rows)

    def _insertion_of_cells(self, header: text.Header, cells: Cells, stray: str = "") -> str:
        """For blocks such as `text.records` gives."""
        most = len(header.names)
        least = max((position for position, name in enumerate(header.names, start=1) if name.strip()), default=0)
        fault = f"""CASE WHEN misquoted THEN {literal(stray)}
            WHEN len(cells) NOT BETWEEN {least} AND {most}
                THEN 'has ' || len(cells)
                    || if(len(cells) = 1, ' field', ' fields') || ' where the header has {least}' END"""
        filled = "CASE WHEN cells[1] <> '' THEN true ELSE list_max(cells) <> '' END"
        whole = f"array_to_string(cells, {literal(header.separator)})"
        self._require(header.names)
        return self._insertion(cells, (fault, whole), f"block WHERE {filled}")

    def _stage_json(self, lines: text.Lines, report: Callable[[], None]) -> None:
        """Objects may leave keys out, so only all of them together must have the required ones."""
        names: dict[str, None] = {}
        for first, block in lines.blocks():
            self._offer(text.numbered_lines(first, block))
            self.database.execute(r"""CREATE OR REPLACE TABLE objects AS
                SELECT line, CASE WHEN regexp_matches(text, '^\s*\{') AND json_valid(text) THEN text END AS object,
                    CASE WHEN object IS NULL THEN text END AS broken
                FROM block WHERE regexp_matches(text, '\S')""")
            cells, source = self._json_cells()
            names |= dict.fromkeys(name for name, _ in cells)
            if len(names) > MOST_JSON_KEYS:
                raise BadFile(f"The objects have more than {MOST_JSON_KEYS} different keys.")
            malformed = ("CASE WHEN broken IS NOT NULL THEN 'is not a JSON object' END", "broken")
            self.database.execute(self._insertion(cells, malformed, source))
            report()
        if not names:
            raise BadFile("No line is a whole JSON object. Write one object per line (JSON Lines), as jq -c does.")
        self._require(names)

    def _json_cells(self) -> tuple[Cells, str]:
        names = self._json_keys("object", "objects")
        cells = [(name, _json_cell("object", name)) for name in names if not self._is_nested(name)]
        nested = next(filter(self._is_nested, names), None)
        if nested is None:
            return cells, "objects"
        listed = f"json_extract(object, {_json_pointer(nested)})"
        items = f"if(json_type({listed}) = 'ARRAY', json_extract({listed}, '$[*]'), [NULL]) AS item"
        outer = [f"{cell} AS cell_{position}" for position, (_, cell) in enumerate(cells)]
        # In two steps, or each object would be parsed again for every item in it.
        self.database.execute(f"""
            CREATE OR REPLACE TABLE items AS SELECT {", ".join(["line", "broken", items, *outer])} FROM objects;
            CREATE OR REPLACE TABLE items AS SELECT * REPLACE (unnest(item) AS item) FROM items""")
        cells = [(name, f"cell_{position}") for position, (name, _) in enumerate(cells)]
        return cells + [(name, _json_cell("item", name)) for name in self._json_keys("item", "items")], "items"

    def _json_keys(self, value: str, source: str) -> list[str]:
        query = f"SELECT DISTINCT unnest(json_keys({value})) FROM {source} ORDER BY 1 LIMIT {MOST_JSON_KEYS + 1}"
        return [name for (name,) in self.database.execute(query).fetchall()]

    def _stage_parquet(self, advance: Callable[[float], object]) -> None:
        with self.part.path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=2**20, pre_buffer=False) as file:
            selected, cells = ["line"], []
            found = self.matcher.find(file.schema_arrow.names)
            days = {found[column.name][0] for column in self.columns if type(column) is Date and column.name in found}
            # Arrow prints a time in its own zone, and DuckDB in UTC, where it may be another day.
            zoned = {position for position in days if getattr(file.schema_arrow[position].type, "tz", None)}
            for position, field in enumerate(file.schema_arrow):
                name = f"cell_{position}"
                if self._is_nested(field.name) and pa.types.is_struct(getattr(field.type, "value_type", pa.null())):
                    selected.append(f"unnest({name}) AS {name}")
                    for inner in field.type.value_type:
                        cells.append((inner.name, _typed_cell(f"{name}.{identifier(inner.name)}", inner.type)))
                else:
                    selected.append(name)
                    cells.append((field.name, _typed_cell(name, field.type)))
            self._require(name for name, _ in cells)
            statement = self._insertion(cells, ("NULL", "NULL"), f"(SELECT {', '.join(selected)} FROM block)")
            first = 1
            for block in file.iter_batches(_rows_per_block(file.metadata)):
                numbered = {f"cell_{position}": column for position, column in enumerate(block.columns)}
                numbered |= {f"cell_{position}": block.column(position).cast(pa.string()) for position in zoned}
                self._offer(pa.table({"line": np.arange(first, first + len(block)), **numbered}))
                self.database.execute(statement)
                first += len(block)
                advance(self.part.path.stat().st_size * len(block) / file.metadata.num_rows)

    def _offer(self, block: pa.Table) -> None:
        self.database.register("block", block)
        self.bytes += block.nbytes

    def _is_nested(self, name: str) -> bool:
        return bool(self.nested) and fold(name) == fold(self.nested)

    def _require(self, names: Iterable[str]) -> None:
        names = list(names)
        for fault in self.matcher.faults([*names, *(name for name in self.part.constants if name not in names)]):
            self._refuse(fault)

    def _insertion(self, cells: Cells, malformed: tuple[str, str], source: str) -> str:
        """The statement that stages `source`.

        `malformed` is the SQL for why a row cannot be split into cells, if it cannot, and for its whole text.
        """
        self.is_empty = False
        constants = [(name, f"nullif({literal(value)}, '')") for name, value in self.part.constants.items()]
        cells = [*cells, *(cell for cell in constants if cell[0] not in dict(cells))]
        found = self.matcher.find([name for name, _ in cells])
        self._note_header(found, [name for name, _ in cells])
        fault, whole = malformed
        selected = [f"line + {self.first_line} AS _line", f"{fault} AS _fault"]
        selected.append(f"CASE WHEN _fault IS NOT NULL THEN {whole} END AS _text")
        staged = ["_line", "_fault", "_text"]
        for column in self.columns:
            if column.name in found or column.name in self.matcher.defaults:
                cell = cells[found[column.name][0]][1] if column.name in found else "NULL::VARCHAR"
                selected.append(f"{cell} AS {column.cell}")
                cell = self._translated(column)
                if isinstance(column, Vector):
                    floats = f"""CASE WHEN typeof({column.cell}) = 'VARCHAR' THEN read_vector({cell})
                        ELSE TRY_CAST({column.cell} AS FLOAT[]) END"""
                    staged.append(f"{floats} AS {column.floats}")
                    cell = f"CASE WHEN {column.floats} IS NULL THEN {cell} END"
                staged.append(f"{cell} AS {column.cell}")
        return f"INSERT INTO raw BY NAME SELECT {', '.join(staged)} FROM (SELECT {', '.join(selected)} FROM {source})"

    def _translated(self, column: Column) -> str:
        """A cell as text, once the options have had their say."""
        cell = f"CAST({column.cell} AS VARCHAR)"
        if self.may_hold_bson and not column.verbatim:
            cell = f"unwrap_bson({cell})"
        if words := self.matcher.maps.get(column.name):
            cases = (
                f"WHEN lower({literal(theirs)}) THEN nullif({literal(ours)}, '')" for theirs, ours in words.items()
            )
            cell = f"CASE lower({cell}) {' '.join(cases)} ELSE {cell} END"
        for word in filter(None, self.null_words):
            cell = f"nullif({cell}, {literal(word)})"
        if default := self.matcher.defaults.get(column.name):
            cell = f"coalesce({cell}, {literal(default)})"
        return cell

    def _note_header(self, found: Mapping[str, tuple[int, str]], names: Sequence[str]) -> None:
        self.names.update(names)
        headers = {column: column for column in self.matcher.defaults}
        headers |= {column: name for column, (_, name) in found.items()}
        for column, name in headers.items():
            if self.headers.setdefault(column, name) != name:
                raise BadFile(f"This part has the column {name} where an earlier one has {self.headers[column]}.")
        unused = (name for name in names if name.strip() and not self.matcher.find([name]))
        self.ignored |= {name.strip(): None for name in unused}


def _rows_per_block(metadata: pq.FileMetaData) -> int:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    values = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    size = max(sum(group.total_byte_size for group in groups), values * 8, 1)
    return int(max(1, PARQUET_BLOCK_BYTES * metadata.num_rows // size))


def _json_pointer(key: str) -> str:
    return literal("/" + key.replace("~", "~0").replace("/", "~1"))


def _json_cell(value: str, key: str) -> str:
    return f"trimmed({value} ->> {_json_pointer(key)})"


def _typed_cell(cell: str, kind: pa.DataType) -> str:
    if pa.types.is_floating(kind):
        # pandas turns a column of whole numbers into floats as soon as one is missing. Long ones lose digits.
        return rf"regexp_replace(CAST({cell} AS VARCHAR), '^(-?\d{{1,15}})\.0$', '\1')"
    if pa.types.is_struct(kind) and kind.names == ["type", "size", "indices", "values"]:
        return f"spark_vector({cell})"
    if pa.types.is_struct(kind) or pa.types.is_struct(getattr(kind, "value_type", pa.null())):
        return f"CAST(to_json({cell}) AS VARCHAR)"
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        # Impala and older Hive do not mark their strings as such.
        return f"trimmed(coalesce(try(decode({cell})), CAST({cell} AS VARCHAR)))"
    if pa.types.is_integer(kind) or pa.types.is_nested(kind):
        return cell
    return f"trimmed(CAST({cell} AS VARCHAR))"
