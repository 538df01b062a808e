"""Turns whatever names a batch (a file, a folder, `-`, an s3:// address, an upload) into local files."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from compression import zstd
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from cmb.batch import s3
from cmb.batch.problems import BadFile

Source = str | Path | IO[Any]

PARQUET = b"PAR1"
ZIP = b"PK\x03\x04"
COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook: save the sheet as .xlsx or CSV",
    rb"PGDMP|(?s:.*?)(?m:^(-- (PostgreSQL database|MySQL|MariaDB) dump|-- phpMyAdmin SQL))"
    rb"|(\s|--.*\n|/\*.*\n)*+(INSERT INTO|CREATE TABLE|DROP TABLE|PRAGMA \w+="
    rb"|BEGIN( TRANSACTION)?;|SET \w+ ?=|COPY .* FROM stdin)": (
        "an SQL dump: restore it, and export each table as CSV"
    ),
    rb"SQLite format 3\0": "an SQLite database: export each table as CSV",
    rb"ORC[\x00-\x08\x0a-\x1f]|Obj\x01|ARROW1|\x93NUMPY": "ORC, Avro, Arrow or NumPy data: write it as Parquet",
    rb"(?s:..)\0\0[\x02\x07\x10\x12]_id\0": "a BSON dump: use mongoexport instead of mongodump",
    rb"(?s:.{257})ustar": "a tar archive: unpack it",
    rb"PAR1|PK\x03\x04": "compressed twice: unpack it",
}
# These keep the files of deleted and outdated rows, and only their log says which those are.
TABLE_LOGS = {
    "_delta_log": "a Delta Lake table",
    "metadata/*.metadata.json*": "an Iceberg table",
    ".hoodie": "a Hudi table",
    "snapshot/snapshot-*": "a Paimon table",
    "_versions/*.manifest": "a Lance table",
    "delta_[0-9]*_[0-9]*/bucket_*": "a transactional Hive table",
    "_spark_metadata": "the output of a Spark stream",
}


@dataclass(frozen=True)
class Part:
    """One file of a batch. In a folder it has a label, and its `key=value` subfolders give it constant columns."""

    path: Path
    label: str = ""
    constants: Mapping[str, str] = field(default_factory=dict)

    def starts_with(self, magic: bytes) -> bool:
        with self.path.open("rb") as file:
            return file.read(len(magic)) == magic


def find_parts(source: Source, scratch: Path) -> list[Part]:
    path = _local_copy(source, scratch / "source")
    if not path.is_dir():
        if Part(path).starts_with(PARQUET):
            _refuse_table(path.resolve().parent)
        return [Part(path)]
    for folder in {path.resolve(), *path.resolve().glob("**/")}:
        _refuse_table(folder)
    if (path / "_temporary").exists():
        raise BadFile("The folder holds _temporary, so the job that writes it has not finished.")
    parts = []
    for file in sorted(path.rglob("*")):
        relative = file.relative_to(path)
        if file.is_file() and not any(name.startswith(("_", ".")) for name in relative.parts):
            pairs = (folder.partition("=") for folder in relative.parent.parts if "=" in folder)
            constants = {unquote(key): _partition_value(value) for key, _, value in pairs}
            parts.append(Part(file, str(relative), constants))
    if not parts:
        raise BadFile("The folder holds no data files.")
    return parts


def unzipped(file: IO[bytes]) -> IO[bytes]:
    """The content of a file that should be text."""
    start = _peek(file)
    for magic, unpack in COMPRESSED.items():
        if re.match(magic, start):
            file = unpack(file)
            start = _peek(file)
            break
    for magic, description in UNSUPPORTED.items():
        if re.match(magic, start):
            raise BadFile(f"The file is {description}.")
    return file


def _peek(file: IO[bytes]) -> bytes:
    start = file.read(512)
    file.seek(0)
    return start


def _refuse_table(folder: Path) -> None:
    for pattern, kind in TABLE_LOGS.items():
        if any(folder.glob(pattern)):
            raise BadFile(
                f"This is {kind}, or part of one, whose files may still hold deleted and outdated rows. "
                "Read it with its own library, and write the result to another folder as plain Parquet."
            )
    if "=" in folder.name or folder.name == "data":
        _refuse_table(folder.parent)


def _partition_value(text: str) -> str:
    return "" if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)


def _local_copy(source: Source, copy: Path) -> Path:
    if not isinstance(source, str | Path):
        return _spool(source, copy)
    if source == "-":
        return _spool(sys.stdin.buffer, copy)
    if s3.is_address(source):
        s3.download(str(source), copy)
        return copy
    path = Path(source)
    if path.is_file() or path.is_dir():
        return path
    with path.open("rb") as pipe:
        return _spool(pipe, copy)


def _spool(stream: IO[bytes], copy: Path) -> Path:
    with copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return copy
