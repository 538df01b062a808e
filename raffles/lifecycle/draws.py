"""Closing a raffle and drawing it. Each happens once, under the raffle's lock."""

from datetime import UTC
from typing import Any

import msgspec
import pyarrow as pa
from django.db import connection, transaction
from django.utils import timezone

from cmb import events
from cmb.errors import ConflictError, DomainError
from cmb.sql import Statement
from matching.people.models import PRESENT, Status
from raffles import wording
from raffles.draw import record
from raffles.draw.errors import InvalidDraw
from raffles.draw.manifest import Terms, write_manifest
from raffles.draw.order import holders
from raffles.draw.sources import PublicEvent, Secret, sha256
from raffles.entries import eligibility
from raffles.events import RaffleClosed, RaffleFrozen
from raffles.lifecycle import audit, schedule
from raffles.lifecycle.locks import lock
from raffles.models import RUNNING, Draw, ManifestFile, Raffle, State
from raffles.prizes import awards

# One value rather than a row for each entrant, which would take several times as long to fetch.
_LINES = """SELECT {join}(pseudonym || ',' || tickets, :separator), count(*), sum(tickets)
    FROM raffles_entrant WHERE raffle_id = :raffle AND tickets > 0"""
_lines = {
    "sqlite": Statement(_LINES.format(join="group_concat")),
    "postgresql": Statement(_LINES.format(join="string_agg")),
}


def rules_of(raffle: Raffle) -> dict[str, Any]:
    return {
        "title": raffle.title,
        "text": raffle.rules,
        "opens_at": raffle.opens_at.astimezone(UTC),
        "timezone": raffle.timezone,
        "prizes": list(raffle.prizes.values("name", "quantity")),
        "triggers": list(raffle.triggers.values("key", "kind", "weight", "mandatory")),
        "min_age": raffle.min_age,
        "max_age": raffle.max_age,
        "countries": raffle.countries.split(),
        "cap": raffle.cap,
        "claim_days": raffle.claim_days,
    }


@transaction.atomic
def close_if_due(raffle_id: int, actor: str = audit.TIMER) -> Raffle:
    """Freeze the manifest and publish its hash. The lock waits for entries under way, and refuses later ones."""
    raffle = lock(raffle_id)
    if raffle.state not in RUNNING or timezone.now() < raffle.closes_at:
        return raffle
    _catch_up_with_bans(raffle)
    lines, entrants, tickets = _lines[connection.vendor].rows(raffle=raffle.pk, separator="\n")[0]
    winners = len(schedule.prize_names(raffle))
    terms = Terms(
        "cmb-draw-1", raffle.slug, raffle.closes_at, winners, raffle.alternates, raffle.source, rules_of(raffle)
    )
    content = write_manifest(terms, lines or "")
    ManifestFile.objects.create(raffle=raffle, size=len(content), zstd=pa.compress(content, "zstd", asbytes=True))
    draw = Draw.objects.create(
        raffle=raffle,
        manifest_sha256=sha256(content),
        entrants=entrants,
        entries=raffle.entries.filter(live=True).count(),
        tickets=tickets or 0,
        published_at=timezone.now(),
    )
    raffle.state = State.CLOSED
    raffle.save(update_fields=["state"])
    audit.log(raffle, actor, "closed", wording.CLOSED.format(sha256=draw.manifest_sha256), public=True)
    events.publish(RaffleFrozen(raffle.pk))
    events.publish(RaffleClosed(raffle.pk))
    return raffle


def _catch_up_with_bans(raffle: Raffle) -> None:
    """A ban or its lifting may still be in the outbox, or have come from a file."""
    absent = [status for status in Status.values if status not in PRESENT]
    banned = raffle.entrants.filter(counts=True, profile__status__in=absent)
    back = raffle.entrants.filter(counts=False, disqualified="", profile__status__in=PRESENT)
    for trigger in raffle.triggers.filter(mandatory=True):
        back = back.filter(entries__trigger=trigger).distinct()
    for entrant in [*banned, *back]:
        eligibility.recount(raffle, entrant)


def draw(raffle_id: int, actor: str, *, typed: str = "", typed_again: str = "") -> Draw:
    close_if_due(raffle_id, actor)
    with transaction.atomic():
        raffle = lock(raffle_id)
        if raffle.state == State.DRAWN:
            raise ConflictError("This raffle has been drawn, and is never drawn again.", code="already_drawn")
        if raffle.state != State.CLOSED:
            raise ConflictError(f"This raffle is {raffle.state}. It can be drawn once it has closed.")
        result = raffle.draw
        try:
            value = _value(raffle, typed, typed_again)
            computed, _ = record.compute(manifest_of(raffle), result.published_at, value, [])
        except InvalidDraw as error:
            raise DomainError(str(error), field="value") from None
        if computed.manifest_sha256 != result.manifest_sha256:
            raise ConflictError("The stored manifest does not have the published hash. Restore it from a backup.")
        result.value, result.value_check = value, computed.value_check
        result.seed, result.order, result.drawn_at = computed.seed, computed.order, timezone.now()
        result.save()
        raffle.state = State.DRAWN
        raffle.save(update_fields=["state"])
        audit.log(raffle, actor, "drawn", wording.DRAWN.format(value=value, check=computed.value_check), public=True)
        awards.offer_prizes(raffle)
    return result


def _value(raffle: Raffle, typed: str, typed_again: str) -> str:
    source = raffle.source
    if isinstance(source, Secret):
        return raffle.secret
    if timezone.now() < source.at:
        raise ConflictError(f"The value does not exist until {raffle.local(source.at)}.")
    value = source.read(typed)
    if isinstance(source, PublicEvent) and value != source.read(typed_again):
        raise InvalidDraw("The two values differ.")
    return value


def manifest_of(raffle: Raffle) -> bytes:
    stored = ManifestFile.objects.get(pk=raffle.pk)
    return bytes(pa.decompress(stored.zstd, stored.size, "zstd", asbytes=True))


def record_of(raffle: Raffle, *, with_manifest: bool = True) -> record.Record:
    """What was stored at the draw, not a new computation: verifying it checks the prizes that were really offered."""
    result = raffle.draw
    removals = [record.Removal(*row) for row in raffle.removals.values_list("entrant__pseudonym", "at", "reason")]
    winners = len(schedule.prize_names(raffle))
    return record.Record(
        manifest_sha256=result.manifest_sha256,
        published_at=result.published_at,
        value=result.value,
        value_check="verified" if result.value_check == "verified" else "unverified",
        assurance=result.assurance,
        seed=result.seed,
        order=result.order,
        removals=removals,
        holders=holders(result.order, winners, (removal.pseudonym for removal in removals)),
        manifest=manifest_of(raffle).decode() if with_manifest else "",
    )


def record_file(raffle: Raffle) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record_of(raffle))) + b"\n"


def unheld_prizes(raffle: Raffle) -> list[str]:
    """Those for which no winner or alternate is left."""
    if raffle.state != State.DRAWN:
        return []
    held = record_of(raffle, with_manifest=False).holders
    return [prize for prize, holder in zip(schedule.prize_names(raffle), held, strict=True) if holder is None]
