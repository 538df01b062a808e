"""Creating and changing profiles."""

from typing import Any

from django.db import transaction

from cmb import outbox
from cmb.errors import ForbiddenError
from matching.people.models import PRESENT, Profile, Status

# Outbox topics. The subject of the first is a profile id; of the second, a range of them written `first-last`.
PROFILE_CHANGED = "profile.changed"
PROFILES_LOADED = "profiles.loaded"


@transaction.atomic
def create_profile(**fields: Any) -> Profile:
    profile = Profile(**fields)
    _save(profile, set(fields))
    return profile


@transaction.atomic
def update_profile(profile_id: int, *, paused: bool | None = None, **changes: Any) -> Profile:
    profile = Profile.objects.select_for_update(no_key=True).get(pk=profile_id)
    if paused is not None:
        if profile.status not in PRESENT:  # A ban that landed after the request was signed in must stand.
            raise ForbiddenError()
        changes["status"] = Status.PAUSED if paused else Status.ACTIVE
    for name, value in changes.items():
        setattr(profile, name, value)
    _save(profile, set(changes))
    return profile


def _save(profile: Profile, changed: set[str]) -> None:
    profile.clean_fields(exclude={field.name for field in Profile._meta.fields} - changed)
    profile.clean()
    profile.save()
    outbox.publish(PROFILE_CHANGED, [profile.pk])
