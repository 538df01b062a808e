"""Copies each part of a batch, in whatever format, into the table `raw`: a row's place, and its cells as text."""

import io
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cmb.batch import text
from cmb.batch.columns import Column, Vector
from cmb.batch.engine import Database, identifier, literal
from cmb.batch.headers import HeaderMatcher, fold
from cmb.batch.options import ReadOptions
from cmb.batch.problems import REJECTED_AT, BadFile
from cmb.batch.sources import PARQUET, Part, unzipped

# `_line` holds the part's index above this many bits, and the line number below.
LINE_BITS = 40
MOST_JSON_KEYS = 1000
# A comment above the objects is then reported as a bad line, rather than as a missing header.
JSON_START = re.compile(r"((#|//|`).*\n\s*+)*+\{")
PARQUET_BLOCK_BYTES = 8 << 20

# Each name in a file, with the SQL for its cell.
Cells = list[tuple[str, str]]


class Stager:
    """`nested` names a column which, if the file has it, holds lists of records that each become a row."""

    def __init__(self, database: Database, columns: Sequence[Column], options: ReadOptions, nested: str) -> None:
        self.database = database
        self.columns = columns
        self.options = options
        self.nested = nested
        self.matcher = HeaderMatcher(columns, options.rename)
        self.headers: dict[str, str] = {}
        self.ignored: dict[str, None] = {}
        self.has_delimited_text = False
        self.is_empty = True
        self.bytes = 0
        cells = [f"{column.cell} VARCHAR" for column in columns]
        lists = [f"{column.floats} FLOAT[]" for column in columns if isinstance(column, Vector)]
        database.execute(f"CREATE TABLE raw (_line BIGINT, _fault VARCHAR, _text VARCHAR, {', '.join(cells + lists)})")
        database.execute("CREATE TABLE parts (part BIGINT, prefix VARCHAR)")

    def stage(self, index: int, part: Part, advance: Callable[[float], object]) -> None:
        """`advance` is told how many more of the part's bytes have been read."""
        self.part, self.first_line = part, index << LINE_BITS
        is_parquet = part.starts_with(PARQUET)
        prefix = f"{part.label} {'row' if is_parquet else 'line'} ".lstrip()
        self.database.execute(f"INSERT INTO parts VALUES ({index}, {literal(prefix)})")
        try:
            if is_parquet:
                self._stage_parquet(advance)
            else:
                self._stage_text(advance)
        except (BadFile, EOFError, OSError, UnicodeError, zlib.error, pa.ArrowException) as error:
            cause = self._explain(error)
            raise BadFile(f"{part.label}: {cause}" if part.label else cause) from error

    def _explain(self, error: Exception) -> str:
        if isinstance(error, UnicodeError):
            return (
                f"The file is not {self.options.encoding} text. Save it as UTF-8, or name its encoding, "
                "as in --encoding cp1252 or --encoding utf-16."
            )
        return str(error) if isinstance(error, BadFile) else f"The file is damaged or cut short: {error}"

    def _stage_text(self, advance: Callable[[float], object]) -> None:
        with self.part.path.open("rb") as file:
            lines = text.Lines(io.TextIOWrapper(unzipped(self.part, file), encoding=self.options.encoding))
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
        lines.skip(header.lines)
        # A file of rejected rows guards every column.
        found = {} if REJECTED_AT in header.names else self.matcher.find(header.names)
        verbatim = {found[column.name][0] for column in self.columns if column.verbatim and column.name in found}
        cells = []
        for position, name in enumerate(header.names):
            cell = rf"nullif(nullif(cells[{position + 1}], ''), '\N')"
            cells.append((name, cell if position in verbatim else f"unescape_formula({cell})"))
        most = len(header.names)
        least = max((position for position, name in enumerate(header.names, start=1) if name.strip()), default=0)
        fault = f"""CASE WHEN misquoted THEN 'has a stray quote: put the whole value in quotes, and double those inside'
            WHEN len(cells) NOT BETWEEN {least} AND {most}
                THEN 'has ' || len(cells)
                    || if(len(cells) = 1, ' field', ' fields') || ' where the header has {least}' END"""
        filled = "CASE WHEN cells[1] <> '' THEN true ELSE list_max(cells) <> '' END"
        whole = f"array_to_string(cells, {literal(header.separator)})"
        self._require(header.names)
        statement = self._insertion(cells, (fault, whole), f"block WHERE {filled}")
        for block in text.records(lines, header.separator):
            self._offer(block)
            self.database.execute(statement)
            report()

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
        self.matcher.match([*(names := list(names)), *(name for name in self.part.constants if name not in names)])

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
        for column in self.columns:
            if column.name in found:
                cell = cells[found[column.name][0]][1]
                if isinstance(column, Vector):
                    selected.append(f"TRY_CAST({cell} AS FLOAT[]) AS {column.floats}")
                    cell = f"CASE WHEN TRY_CAST({cell} AS FLOAT[]) IS NULL THEN {cell} END"
                selected.append(f"CAST({cell} AS VARCHAR) AS {column.cell}")
        return f"INSERT INTO raw BY NAME SELECT {', '.join(selected)} FROM {source}"

    def _note_header(self, found: Mapping[str, tuple[int, str]], names: Sequence[str]) -> None:
        headers = {column: name for column, (_, name) in found.items()}
        for column, name in headers.items():
            if self.headers.setdefault(column, name) != name:
                raise BadFile(f"This part has the column {name} where an earlier one has {self.headers[column]}.")
        self.ignored |= {name.strip(): None for name in names if name.strip() and not self.matcher.find([name])}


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
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        return rf"regexp_replace(CAST({cell} AS VARCHAR), '\.0$', '')"
    if pa.types.is_integer(kind) or pa.types.is_nested(kind):
        return cell
    return f"trimmed(CAST({cell} AS VARCHAR))"
