"""The public record of a draw, and its verification."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from raffles.draw.errors import InvalidDraw
from raffles.draw.manifest import Manifest, read_manifest
from raffles.draw.order import draw_order, holders, seed_of
from raffles.draw.sources import Assurance, Moment, ValueCheck, assurance, sha256


class Removal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pseudonym: str
    at: Moment
    reason: str


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    manifest_sha256: str
    published_at: Moment
    value: str
    value_check: ValueCheck
    assurance: Assurance
    seed: str
    order: list[str]
    removals: list[Removal]
    holders: list[str | None]
    manifest: str


def compute(content: bytes, published_at: datetime, value: str, removals: Sequence[Removal]) -> tuple[Record, Manifest]:
    manifest = read_manifest(content)
    terms, digest = manifest.terms, sha256(content)
    value_check = terms.source.check(value)
    seed = seed_of(digest, value)
    order = draw_order(manifest, seed)
    record = Record(
        manifest_sha256=digest,
        published_at=published_at,
        value=value,
        value_check=value_check,
        assurance=assurance(terms.source, published_at),
        seed=seed,
        order=order,
        removals=list(removals),
        holders=holders(order, terms.winners, (removal.pseudonym for removal in removals)),
        manifest=content.decode(),
    )
    return record, manifest


def verify(document: bytes | str) -> tuple[Record, Manifest]:
    """Recompute a record from its manifest and value. Raises InvalidDraw at the first thing that differs."""
    try:
        given = msgspec.json.decode(document, type=Record)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidDraw(f"This is not the record of a draw: {error}.") from None
    computed, manifest = compute(given.manifest.encode(), given.published_at, given.value, given.removals)
    for field in Record.__struct_fields__:
        if getattr(given, field) != getattr(computed, field):
            raise InvalidDraw(f"The record's {field} is not what its manifest and value give.")
    if given.published_at < manifest.terms.closes_at:
        raise InvalidDraw("The manifest is dated before the close.")
    moments = [given.published_at, *(removal.at for removal in given.removals)]
    if moments != sorted(moments):
        raise InvalidDraw("The removals are not in order of time, after the manifest.")
    return given, manifest
