"""The frozen text of a raffle: a line of JSON with its terms, then a `pseudonym,weight` line for each entrant."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from raffles.draw.errors import InvalidDraw
from raffles.draw.sources import Moment, Secret, Source

MOST_PLACES = 10_000  # of winners, and again of alternates
_LINES = re.compile(rb"(?:[0-9a-f]{16},[1-9][0-9]{0,11}\n)*+")


class Terms(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["cmb-draw-1"]
    raffle: str
    closes_at: Moment
    winners: Annotated[int, msgspec.Meta(ge=1, le=MOST_PLACES)]
    alternates: Annotated[int, msgspec.Meta(ge=0, le=MOST_PLACES)]
    source: Source
    rules: dict[str, Any]


@dataclass(frozen=True)
class Manifest:
    terms: Terms
    pseudonyms: pa.ChunkedArray
    weights: NDArray[np.int64]

    def weight_of(self, pseudonym: str) -> int | None:
        index = pc.index(self.pseudonyms, pseudonym).as_py()
        return None if index < 0 else int(self.weights[index])


def write_manifest(terms: Terms, lines: str) -> bytes:
    """`lines` are the entrants' in any order, joined by line feeds."""
    head = msgspec.json.encode(terms) + b"\n"
    if not lines:
        return head
    each = pc.split_pattern(pa.array([lines]), "\n").flatten()
    ordered = pa.ListArray.from_arrays([0, len(each)], each.sort())
    return b"".join([head, pc.binary_join(ordered, "\n")[0].as_buffer(), b"\n"])


def read_manifest(content: bytes) -> Manifest:
    head, line_feed, lines = content.partition(b"\n")
    try:
        terms = msgspec.json.decode(head, type=Terms)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidDraw(f"The manifest's first line is not valid: {error}.") from None
    if not isinstance(terms.source, Secret) and terms.source.at <= terms.closes_at:
        raise InvalidDraw("The source of randomness does not fall after the close.")
    good = _LINES.match(lines)
    if not line_feed or not good or good.end() < len(lines):
        number = lines.count(b"\n", 0, good.end() if good else 0) + 2
        raise InvalidDraw(f"Line {number} of the manifest is not a pseudonym, a comma, a weight and a line feed.")
    table = pyarrow.csv.read_csv(
        pa.BufferReader(lines or b"\n"),
        read_options=pyarrow.csv.ReadOptions(column_names=["pseudonym", "weight"]),
        convert_options=pyarrow.csv.ConvertOptions(column_types={"pseudonym": pa.string(), "weight": pa.int64()}),
    )
    pseudonyms, weights = table["pseudonym"], table["weight"].to_numpy()
    if pc.any(pc.greater_equal(pseudonyms[:-1], pseudonyms[1:])).as_py():
        raise InvalidDraw("The manifest's pseudonyms repeat, or are not in ascending order.")
    if weights.sum(dtype=np.float64) >= 2**53:
        raise InvalidDraw("The manifest's weights add up to 2^53 or more.")
    return Manifest(terms, pseudonyms, weights)
