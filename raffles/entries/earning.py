"""Earning entries: those that a member asks for, and those credited for a friend or an event in the app."""

import secrets
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from cmb.errors import ConflictError, DomainError, ForbiddenError
from cmb.sql import Statement, timestamp
from cmb.throttling import Throttle
from matching.people.models import PRESENT, Profile
from raffles.entries import eligibility, rows
from raffles.models import REQUESTED, Entrant, Entry, Kind, Raffle, State, Trigger
from raffles.tickets import indexing

GUESSES_BY_MEMBER = Throttle("raffle-code", 10, timedelta(hours=1), guards_a_secret=True)
# Far higher, since a crowd at an event shares one network. It stops one machine with many accounts.
GUESSES_BY_ADDRESS = Throttle("raffle-code-network", 1000, timedelta(hours=1), guards_a_secret=True)
_OVER = (State.CLOSED, State.DRAWN, State.CANCELLED)
_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"

_find_entry = Statement(
    "SELECT id FROM raffles_entry WHERE entrant_id = :entrant AND trigger_id = :trigger AND occurrence = :occurrence"
)
_member = Statement("SELECT status, born, country FROM people_profile WHERE id = :id")
_insert_entry = Statement("""
    INSERT INTO raffles_entry (raffle_id, entrant_id, trigger_id, occurrence, weight, at, live, version)
    VALUES (:raffle_id, :entrant_id, :trigger_id, :occurrence, :weight, :at, :live, :version) RETURNING id""")
_set_code = Statement("UPDATE raffles_entrant SET referral_code = :code WHERE id = :id")
_add_tickets = Statement(
    "UPDATE raffles_entrant SET counts = true, earned = earned + :weight, tickets = tickets + :weight WHERE id = :id"
)


def plain_code(typed: str) -> str:
    return "".join(unicodedata.normalize("NFKC", typed).upper().split())


def occurrence_now(raffle: Raffle, trigger: Trigger) -> str:
    return timezone.localdate(timezone=raffle.zone).isoformat() if trigger.kind == Kind.DAILY else ""


def has_complete_profile(profile_id: int) -> bool:
    profile = Profile.objects.only("bio", "photo_keys").get(pk=profile_id)
    return bool(profile.bio.strip() and profile.photo_keys)


def enter(
    raffle: Raffle, profile_id: int, key: str, *, code: str = "", referral_code: str = "", address: str = ""
) -> tuple[Entry, bool]:
    """The entry, and whether it is new. A repeat gets the first answer, even after the close."""
    triggers = rows.triggers_of(raffle)
    trigger = next((one for one in triggers if one.key == key), None)
    if trigger is None:
        raise DomainError("This raffle has no such trigger.", field="trigger", field_code="invalid_choice")
    if trigger.kind not in REQUESTED:
        raise DomainError("This trigger is credited, and cannot be asked for.", code="automatic", field="trigger")
    if trigger.kind == Kind.CODE:
        _check_code(trigger, profile_id, code, address)
    with transaction.atomic():
        # The close and the draw hold the lock for long, and by then nothing can be added.
        raffle = raffle if raffle.phase in _OVER else rows.shared_raffle(raffle.pk)
        entrant = _locked_entrant(raffle, profile_id)
        occurrence = occurrence_now(raffle, trigger)
        earlier = entrant.earned and _find_entry.rows(entrant=entrant.pk, trigger=trigger.pk, occurrence=occurrence)
        if earlier:
            entry = Entry.objects.get(pk=earlier[0][0])
        else:
            _require_open_to(raffle, entrant)
            if trigger.kind == Kind.PROFILE_COMPLETED and not has_complete_profile(profile_id):
                raise ConflictError("Add a bio and a photo first.", code="profile_incomplete")
            if not trigger.mandatory and (waiting := _outstanding(entrant, triggers)):
                keys = ", ".join(one.key for one in waiting)
                raise ConflictError(f"Do what is mandatory first: {keys}.", code="mandatory_first")
            entry = _add(raffle, entrant, trigger, occurrence, triggers)
        if raffle.phase == State.OPEN:
            _join(raffle, entrant, profile_id, plain_code(referral_code), triggers)
    entry.trigger = trigger
    return entry, not earlier


def credit(trigger: Trigger, profile_id: int) -> None:
    """Give a member the entry for an event, if they can have it and do not yet."""
    with suppress(DomainError), transaction.atomic():
        raffle = rows.shared_raffle(trigger.raffle_id)
        entrant = _locked_entrant(raffle, profile_id)
        if not entrant.entries.filter(trigger=trigger).exists():
            _require_open_to(raffle, entrant)
            _add(raffle, entrant, trigger, "", rows.triggers_of(raffle))


def _check_code(trigger: Trigger, profile_id: int, code: str, address: str) -> None:
    if Entry.objects.filter(entrant__profile=profile_id, entrant__raffle=trigger.raffle_id, trigger=trigger).exists():
        return
    _require_open(trigger.raffle)  # Or the code could be guessed before the opening.
    GUESSES_BY_MEMBER.spend(f"{trigger.pk}:{profile_id}")
    GUESSES_BY_ADDRESS.spend(f"{trigger.pk}:{address}")
    if not constant_time_compare(plain_code(code), plain_code(trigger.code)):
        raise DomainError("That is not the code.", code="wrong_code", field="code")


def _locked_entrant(raffle: Raffle, profile_id: int) -> Entrant:
    if entrant := rows.locked_entrant(raffle, profile_id):
        return entrant
    eligibility.adopt_guests(raffle, [profile_id])
    reason = eligibility.inherited_disqualifications(raffle, [profile_id]).get(profile_id, "")
    return rows.new_entrant(raffle, profile_id, reason)


def _require_open(raffle: Raffle) -> None:
    if (phase := raffle.phase) != State.OPEN:
        raise ConflictError(f"This raffle is {phase}, and takes no entries.", code="raffle_not_open")


def _require_open_to(raffle: Raffle, entrant: Entrant) -> None:
    _require_open(raffle)
    member = next(iter(_member.rows(id=entrant.profile_id)), None)
    if entrant.disqualified or member is None or member[0] not in PRESENT:
        raise ForbiddenError("You are disqualified from this raffle.", code="disqualified")
    if why := eligibility.ineligibility(raffle, member[1], member[2], timezone.localdate(timezone=raffle.zone)):
        raise ForbiddenError(why, code="not_eligible")


def _outstanding(entrant: Entrant, triggers: Sequence[Trigger]) -> list[Trigger]:
    if entrant.counts or not any(trigger.mandatory for trigger in triggers):
        return []
    done = set(entrant.entries.values_list("trigger", flat=True)) if entrant.earned else set()
    return eligibility.outstanding(triggers, done)


def _add(raffle: Raffle, entrant: Entrant, trigger: Trigger, occurrence: str, triggers: Sequence[Trigger]) -> Entry:
    waiting = [one for one in _outstanding(entrant, triggers) if one != trigger]
    if not (weight := eligibility.room(raffle, entrant.earned, trigger.weight, waiting)):
        raise ConflictError(f"One person may earn at most {raffle.cap} tickets.", code="cap_reached")
    live = entrant.counts or not (entrant.earned or waiting)
    row = {"raffle_id": raffle.pk, "entrant_id": entrant.pk, "trigger_id": trigger.pk, "occurrence": occurrence}
    row |= {"weight": weight, "live": live, "version": indexing.new_version()}
    entry = Entry(**row, disqualified="")
    entry.pk = _insert_entry.rows(at=timestamp(entry.at), **row)[0][0]
    if live:
        _add_tickets.rows(id=entrant.pk, weight=weight)
        indexing.publish(raffle, [(entry.pk, entry.pk)])
    else:
        eligibility.recount(raffle, entrant)
        entry.live = entrant.counts
    return entry


def _join(raffle: Raffle, entrant: Entrant, profile_id: int, referral_code: str, triggers: Sequence[Trigger]) -> None:
    """At a member's first request, give them a code and credit whoever referred them.

    A referrer has always joined earlier, so referrals form no ring, and neither do the locks that they take.
    """
    if referral_code and referral_code == entrant.referral_code:
        raise DomainError("You cannot refer yourself.", code="self_referral", field="referral_code")
    if entrant.referral_code:
        return
    if referral_code:
        with_codes = raffle.entrants.select_for_update(no_key=True).filter(referral_code__gt="")
        referrer = with_codes.filter(referral_code=referral_code).first()
        if referrer is None:
            raise DomainError("Nobody in this raffle has that code.", code="unknown_referral", field="referral_code")
        # Someone who is here under another account too, even a deleted one, is no new friend.
        is_new = not eligibility.entrants_of_person(raffle, profile_id).exclude(pk=entrant.pk).exists()
        for trigger in triggers:
            if trigger.kind == Kind.REFERRAL and is_new:
                with suppress(DomainError):  # The referrer's cap or eligibility is no concern of the friend's.
                    _require_open_to(raffle, referrer)
                    _add(raffle, referrer, trigger, str(entrant.pk), triggers)
    entrant.referral_code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(12))
    _set_code.rows(id=entrant.pk, code=entrant.referral_code)
