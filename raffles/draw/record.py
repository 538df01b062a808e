"""The public record of a draw, and its verification."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from raffles.draw.errors import InvalidDraw
from raffles.draw.manifest import Manifest, read_manifest
from raffles.draw.order import draw_order, holders, seed_of
from raffles.draw.sources import Assurance, Moment, ValueCheck, assurance, sha256

REASONS = frozenset("fraud duplicate ineligible broke_rules declined banned withdrawn unclaimed".split())  # noqa: SIM905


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
    _check_removals(given, manifest)
    return given, manifest


def _check_removals(record: Record, manifest: Manifest) -> None:
    removed = [removal.pseudonym for removal in record.removals]
    if len(set(removed)) < len(removed):
        raise InvalidDraw("Someone is removed twice.")
    found = pc.is_in(manifest.pseudonyms, pa.array(removed, pa.string()))
    entrants = set(manifest.pseudonyms.filter(found).to_pylist())
    had_a_prize: set[str] = set()
    holders(record.order, manifest.terms.winners, removed, had_a_prize.add)
    for number, removal in enumerate(record.removals, 1):
        if removal.pseudonym not in entrants:
            raise InvalidDraw(f"Removal {number} is of someone who is not in the manifest.")
        if removal.reason not in REASONS:
            raise InvalidDraw(f"Removal {number} has an unknown reason.")
        if removal.reason == "unclaimed" and removal.pseudonym not in had_a_prize:
            raise InvalidDraw(f"Removal {number} is for an unclaimed prize, of someone who held none.")


def verdict(record: Record, kept_sha256: str | None) -> Assurance:
    """What a valid record proves. Its own hash and date are the organiser's word: proof needs an outside hash."""
    if kept_sha256 is None:
        return "reproducible"
    if kept_sha256.strip().lower() != record.manifest_sha256:
        raise InvalidDraw(f"The manifest's hash is {record.manifest_sha256}, and not the one given.")
    return record.assurance


def require_continuation(record: Record, earlier: Record) -> None:
    """No hash covers the removals, but a copy from before shows whether any was changed or taken back."""
    if (record.manifest_sha256, record.value) != (earlier.manifest_sha256, earlier.value):
        raise InvalidDraw("The earlier record has another manifest or value.")
    if record.removals[: len(earlier.removals)] != earlier.removals:
        raise InvalidDraw("A removal of the earlier record has been changed or left out.")
