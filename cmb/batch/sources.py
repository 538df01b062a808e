"""Turns whatever names a batch (a file, a folder, `-`, an s3:// address, an upload) into local files."""

import gzip
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from cmb.batch import s3
from cmb.batch.problems import BadFile

Source = str | Path | IO[Any]

GZIP = b"\x1f\x8b"
PARQUET = b"PAR1"
UNSUPPORTED = {
    b"PK\x03\x04": "a zip archive or an Excel workbook: unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook: save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz: unpack it, or use gzip",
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
        return [Part(path)]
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


def unzipped(part: Part, file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    for magic, description in UNSUPPORTED.items():
        if part.starts_with(magic):
            raise BadFile(f"The file is {description}.")
    return gzip.GzipFile(fileobj=file) if part.starts_with(GZIP) else file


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
