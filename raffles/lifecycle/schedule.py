"""Publishing, opening, extending and cancelling a raffle."""

import secrets
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from cmb import countries, events
from cmb.errors import ConflictError, DomainError, NotFoundError
from raffles import wording
from raffles.draw.manifest import MOST_PLACES
from raffles.draw.sources import Drand, PublicEvent
from raffles.entries import eligibility
from raffles.events import DraftDeleted, RaffleFrozen
from raffles.lifecycle import audit
from raffles.lifecycle.locks import lock
from raffles.models import REQUESTED, RUNNING, Kind, Raffle, SourceKind, State

# Time for the manifest to come out before the value does.
SHORTEST_DELAY = timedelta(minutes=5)


def published() -> QuerySet[Raffle]:
    return Raffle.objects.exclude(state=State.DRAFT)


def find_published(slug: str) -> Raffle:
    for raffle in Raffle.objects.filter(slug=slug):
        if raffle.state != State.DRAFT:
            return raffle
    raise NotFoundError(gettext("There is no such raffle."))


def in_phase(phase: str) -> Q:
    """`Raffle.phase` as a condition."""
    now, running = timezone.now(), Q(state__in=RUNNING)
    by_the_clock: dict[str, Q] = {
        State.SCHEDULED: running & Q(opens_at__gt=now),
        State.OPEN: running & Q(opens_at__lte=now, closes_at__gt=now),
        State.CLOSED: running & Q(closes_at__lte=now) | Q(state=State.CLOSED),
    }
    return by_the_clock.get(phase, Q(state=phase))


def describe_source(raffle: Raffle) -> str:
    source = raffle.source
    if isinstance(source, Drand):
        return wording.DRAND_SOURCE.format(round=source.round, due=raffle.local(source.at))
    if isinstance(source, PublicEvent):
        return wording.PUBLIC_SOURCE.format(description=source.description, due=raffle.local(source.at))
    return wording.SECRET_SOURCE.format(sha256=source.sha256 or "made when the raffle is published")


def source_faults(raffle: Raffle) -> list[str]:
    if raffle.source_kind == SourceKind.PUBLIC and not (raffle.source_at and raffle.source_description):
        return ["Say which public value decides the draw, and when it appears."]
    if (
        raffle.source_kind != SourceKind.SECRET
        and raffle.source_at
        and raffle.source_at < raffle.closes_at + SHORTEST_DELAY
    ):
        return ["The value must appear at least five minutes after the close."]
    return []


def faults(raffle: Raffle) -> list[str]:
    """What keeps a draft from being published."""
    triggers = list(raffle.triggers.all())
    kinds = {trigger.kind for trigger in triggers}
    mandatory = [trigger for trigger in triggers if trigger.mandatory]
    unknown = sorted(set(raffle.countries.split()) - countries.COUNTRIES)
    checks = {
        "The closing time has passed.": raffle.closes_at <= timezone.now(),
        "Write the rules.": not raffle.rules.strip(),
        f"Give from 1 to {MOST_PLACES:,} prizes.": not 1 <= len(prize_names(raffle)) <= MOST_PLACES,
        "Add a trigger, or load entries.": not triggers,
        "Referrals need a trigger by which a member can ask to enter.": (
            Kind.REFERRAL in kinds and kinds.isdisjoint(REQUESTED)
        ),
        "The cap is less than the mandatory triggers give.": (
            raffle.cap is not None and raffle.cap < sum(trigger.weight for trigger in mandatory)
        ),
        "A mandatory referral needs another mandatory trigger, by which a member gets their code.": (
            any(trigger.kind == Kind.REFERRAL for trigger in mandatory)
            and not any(trigger.kind in REQUESTED for trigger in mandatory)
        ),
        "A trigger that only files give cannot be mandatory: no member could do it.": (
            any(trigger.kind == Kind.LOADED for trigger in mandatory)
        ),
        "A trigger of the kind “A secret code” needs its code.": (
            any(trigger.kind == Kind.CODE and not trigger.code.strip() for trigger in triggers)
        ),
        f"{', '.join(unknown)} is not {countries.EXPECTED}.": bool(unknown),
        "Someone has already been loaded with more tickets than the cap.": (
            raffle.cap is not None and raffle.entrants.filter(earned__gt=raffle.cap).exists()
        ),
    }
    return [fault for fault, found in checks.items() if found] + source_faults(raffle)


def prize_names(raffle: Raffle) -> list[str]:
    """One for each winner, first winner first."""
    return [prize.name for prize in raffle.prizes.all() for _ in range(prize.quantity)]


@transaction.atomic
def publish(raffle_id: int, actor: str) -> Raffle:
    """Fix the terms and show them. The raffle opens at its time, or now if that has passed."""
    raffle = lock(raffle_id)
    if raffle.state != State.DRAFT:
        raise ConflictError("This raffle has already been published.")
    if found := faults(raffle):
        raise DomainError(" ".join(found))
    raffle.state, raffle.opens_at = State.SCHEDULED, max(raffle.opens_at, timezone.now())
    if raffle.source_kind == SourceKind.SECRET:
        raffle.secret = secrets.token_hex(32)
    raffle.save(update_fields=["state", "opens_at", "secret"])
    _apply_mandatory_triggers(raffle)
    audit.log(raffle, actor, "published", wording.PUBLISHED.format(source=describe_source(raffle)), public=True)
    return open_if_due(raffle_id)


def _apply_mandatory_triggers(raffle: Raffle) -> None:
    """Members may have been loaded into the draft before its triggers were settled."""
    members = raffle.entrants.exclude(profile=None)
    stale = members.filter(counts=False)
    for trigger in raffle.triggers.filter(mandatory=True):
        stale |= members.exclude(pk__in=raffle.entries.filter(trigger=trigger, disqualified="").values("entrant"))
    for entrant in stale:
        eligibility.recount(raffle, entrant)


@transaction.atomic
def open_if_due(raffle_id: int) -> Raffle:
    raffle = lock(raffle_id)
    if raffle.state == State.SCHEDULED and raffle.opens_at <= timezone.now():
        raffle.state = State.OPEN
        raffle.save(update_fields=["state"])
        audit.log(raffle, audit.TIMER, "opened", public=True)
    return raffle


@transaction.atomic
def discard(raffle_id: int, actor: str) -> None:
    """Delete a draft, with whatever was loaded into it. Its audit trail stays."""
    raffle = lock(raffle_id)
    if raffle.state != State.DRAFT:
        raise ConflictError("A raffle that has been published can be cancelled, but not deleted.")
    audit.log(raffle, actor, "deleted", raffle.slug)
    events.publish(DraftDeleted(raffle.pk, tuple(raffle.weights)))
    raffle.entries.all().delete()
    raffle.delete()


def _before_the_close(raffle_id: int) -> Raffle:
    raffle = lock(raffle_id)
    # By the clock, not the stored state: once the value may be known, nobody can back out of the result.
    if raffle.phase not in RUNNING:
        raise ConflictError(f"This raffle is {raffle.phase}. That can be done only between publishing and the close.")
    return raffle


@transaction.atomic
def extend(
    raffle_id: int, actor: str, *, closes_at: datetime, source_at: datetime | None = None, source_description: str = ""
) -> Raffle:
    """A drand round moves by as much as the close. Another public value must be named anew."""
    raffle = _before_the_close(raffle_id)
    if closes_at <= raffle.closes_at:
        raise DomainError("The new closing time must be later than the old one.", field="closes_at")
    before = {"old_close": raffle.local(raffle.closes_at), "old_source": describe_source(raffle)}
    if raffle.source_kind == SourceKind.PUBLIC:
        raffle.source_at, raffle.source_description = source_at, source_description
    elif raffle.source_at:
        raffle.source_at += closes_at - raffle.closes_at
    raffle.closes_at = closes_at
    if found := source_faults(raffle):
        raise DomainError(" ".join(found))
    raffle.save(update_fields=["closes_at", "source_at", "source_description"])
    detail = wording.EXTENDED.format(**before, close=raffle.local(closes_at), source=describe_source(raffle))
    audit.log(raffle, actor, "extended", detail, public=True)
    return raffle


@transaction.atomic
def cancel(raffle_id: int, actor: str, *, notice: str) -> Raffle:
    raffle = _before_the_close(raffle_id)
    raffle.state = State.CANCELLED
    raffle.save(update_fields=["state"])
    audit.log(raffle, actor, "cancelled", notice, public=True)
    events.publish(RaffleFrozen(raffle.pk))
    return raffle
