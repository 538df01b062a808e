"""Creating and changing profiles."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction

from cmb import events
from cmb.errors import ForbiddenError, NotFoundError
from cmb.readers import Reader
from cmb.sql import Statement
from cmb.throttling import Throttle
from matching.people import grid, identities
from matching.people.attributes import answers, dealbreakers, definitions
from matching.people.attributes.definitions import Definitions
from matching.people.events import (
    CardChanged,
    Changed,
    Joined,
)
from matching.people.models import PRESENT, Profile, Status

# Enough for a day's travel, and too few to sweep a country for its members.
MOVES = (
    Throttle("moves an hour", 10, timedelta(hours=1), durable=True),
    Throttle("moves a day", 40, timedelta(days=1), durable=True),
)

# The conditions are those of the partial index, which is used only if they are spelt the same.
_owners = Statement(
    "SELECT email, id FROM people_profile WHERE email IN TEXTS(:emails) AND email > '' AND NOT (status = 'deleted')"
)
_locked = Reader(Profile, "SELECT {columns} FROM people_profile WHERE id = :id {locking}")


@transaction.atomic
def create_profile(*, paused: bool = False, **fields: Any) -> Profile:
    if paused:
        fields["status"] = Status.PAUSED
    governed = {name: fields.pop(name) for name in answers.GOVERNED & fields.keys()}
    profile = Profile(**fields)
    _apply(profile, definitions.held() if governed else None, governed)
    _save(profile, set(fields))
    events.publish(Joined(profile.pk))
    return profile


@transaction.atomic
def update_profile(profile_id: int, *, paused: bool | None = None, **changes: Any) -> Profile:
    held = definitions.held() if answers.GOVERNED & changes.keys() else None
    if "email" in changes:
        identities.lock_links()
    profile = lock_profile(profile_id)
    card_before, stored = _on_card(profile), dict(vars(profile))
    if paused is not None:
        if profile.status not in PRESENT:  # A ban that landed after the request was signed in must stand.
            raise ForbiddenError()
        changes["status"] = Status.PAUSED if paused else Status.ACTIVE
    _apply(profile, held, changes)
    _save(profile, set(changes), stored)
    events.publish(Changed(profile.pk))
    if _on_card(profile) != card_before:
        events.publish(CardChanged(profile.pk))
    return profile


def update_own_profile(profile_id: int, **changes: Any) -> Profile:
    """As `update_profile`, with the limit on a member's moves. Coordinates within their present cell are no move."""
    if "latitude" in changes:
        profile = Profile.objects.get(pk=profile_id)
        if grid.cell_at(changes["latitude"], changes["longitude"]) != profile.cell:
            for throttle in MOVES:
                throttle.spend(profile_id)
        elif changes.keys() == {"latitude", "longitude"}:  # As an app may send each time that it opens.
            return profile
    return update_profile(profile_id, **changes)


def lock_profile(profile_id: int) -> Profile:
    """For a change within a transaction. A deleted member is not found, so a late request cannot refill the row."""
    if not (found := _locked(id=profile_id)):
        raise Profile.DoesNotExist(f"There is no profile {profile_id}.")
    if (profile := found[0]).status == Status.DELETED:
        raise NotFoundError("This account has been deleted.")
    return profile


def owners_of(emails: Sequence[str]) -> dict[str, int]:
    """The profile that has each of these lower-case addresses, where one does."""
    return dict(_owners.rows(emails=emails))


def _apply(profile: Profile, held: Definitions | None, changes: dict[str, Any]) -> None:
    if held:
        answers.apply(profile, held, changes)
        dealbreakers.apply(profile, held, changes)
    for name, value in changes.items():
        setattr(profile, name, value)


def _on_card(profile: Profile) -> tuple[object, ...]:
    return profile.name, profile.birth_date, profile.gender, profile.bio, profile.prompts, profile.shown_attributes_json


def _save(profile: Profile, changed: set[str], stored: dict[str, Any] | None = None) -> None:
    profile.clean_fields(exclude={field.name for field in Profile._meta.fields} - changed)
    profile.clean()
    profile.save(stored=stored)
    if "email" in changed:
        identities.set_mailboxes({profile.pk: profile.email})
