"""The verifier's command line. `cmb verify_draw` runs it, and so does the archive that the public pages hand out."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from raffles.draw.errors import InvalidDraw
from raffles.draw.manifest import Manifest
from raffles.draw.record import Record, require_continuation, verdict, verify
from raffles.draw.sources import Drand, PublicEvent

DESCRIPTION = "Recompute a raffle's draw from its public record. It needs no database, Redis or network."


class CheckFailed(Exception):
    pass


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="the record.json of the raffle's page, or - for standard input")
    parser.add_argument("--sha256", help="the manifest's hash as you were sent it at the close")
    parser.add_argument("--earlier", metavar="FILE", help="an older copy of the record, whose removals must stand")
    parser.add_argument("--line", metavar="PSEUDONYM", help="also find this entrant in the manifest")


def _read(file: str) -> tuple[Record, Manifest]:
    try:
        return verify((sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode("utf-8-sig"))
    except OSError as error:
        raise CheckFailed(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise CheckFailed(f"{file} is not UTF-8 text.") from None


def report(file: str, sha256: str | None, earlier: str | None, line: str | None) -> Iterator[str]:
    try:
        record, manifest = _read(file)
        assurance = verdict(record, sha256)
        if earlier:
            require_continuation(record, _read(earlier)[0])
    except InvalidDraw as error:
        raise CheckFailed(f"NOT VALID. {error}") from None
    if line and not (weight := manifest.weight_of(line.strip().lower())):
        raise CheckFailed(f"The draw is valid, but {line!r} is not in its manifest.")

    terms = manifest.terms
    yield f"Valid: the draw of {terms.raffle!r} is {assurance}, and its value is {record.value_check}."
    if isinstance(terms.source, Drand) and assurance == "provably fair":
        yield f"That holds if you had the hash before {terms.source.at.isoformat()}, when the value appeared."
    elif sha256 is None:
        yield "Nothing here shows that these are the entrants of the close. Give the hash from then as --sha256."
    yield f"{len(manifest.weights):,} entrants held {manifest.weights.sum():,} tickets."
    yield f"Manifest {record.manifest_sha256}, which the record dates {record.published_at.isoformat()}."
    if isinstance(terms.source, PublicEvent):
        yield f"Check for yourself that {terms.source.description!r} gave: {record.value}"
    yield "The hash does not cover the removals, which decide who holds a prize, nor show that entrants are real."
    for removal in record.removals:
        yield f"Removed {removal.at.isoformat()}: {removal.pseudonym}, {removal.reason}"
    for number, holder in enumerate(record.holders, 1):
        yield f"Prize {number}: {holder or 'nobody'}"
    if line:
        yield f"{line} is in the manifest with weight {weight}."


def main() -> None:
    parser = ArgumentParser(description=DESCRIPTION)
    add_arguments(parser)
    try:
        sys.stdout.writelines(f"{line}\n" for line in report(**vars(parser.parse_args())))
    except CheckFailed as error:
        sys.exit(str(error))


@cache
def archive() -> bytes:
    """This package as a zip file that Python can run."""
    content = BytesIO()
    with ZipFile(content, "w") as zipped:
        zipped.writestr("__main__.py", "from raffles.draw.verifier import main\n\nmain()\n")
        zipped.writestr("raffles/__init__.py", "")
        for file in files("raffles.draw").iterdir():
            if file.is_file():
                zipped.writestr(f"raffles/draw/{file.name}", file.read_bytes())
    return content.getvalue()
