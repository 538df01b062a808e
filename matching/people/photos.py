"""A member's photos: files in storage, a row for each, and their order in `Profile.photo_keys`."""

import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import IO

import msgspec
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cmb import events
from cmb.errors import ConflictError, NotFoundError
from cmb.sql import Statement
from matching.people import images, uploads
from matching.people.events import (
    CardChanged,
    Changed,
    PhotoRemoved,
    ProfilesLoaded,
)
from matching.people.models import Photo, Profile
from matching.people.services import lock_profile

MOST_PHOTOS = 6
LONGEST_UPLOAD = timedelta(hours=1)
PREVIEWING_SECONDS = 30

_on_show = Statement(
    "SELECT photo_keys FROM people_profile WHERE public_id = :owner AND status IN ('active', 'paused')"
)


def file_name(key: str, size: str = "large") -> str:
    """The name in Django's default storage."""
    return f"photos/{key[:2]}/{key}-{size}.jpg"


def is_on_show(owner: str, key: str) -> bool:
    return any(key in keys.split() for (keys,) in _on_show.rows(owner=owner))


def thumbnail_url(key: str) -> str | None:
    """The small size as a data URL, which outlasts the file. None if the file is missing."""
    try:
        with default_storage.open(file_name(key, "small")) as file:
            return f"data:image/jpeg;base64,{b64encode(file.read()).decode()}"
    except FileNotFoundError:
        return None


def add_photo(profile_id: int, file: IO[bytes]) -> Photo:
    """Put a picture last. The same file again, as from a retry, returns the photo that it already made."""
    return add_prepared(profile_id, uploads.prepare(file), by_member=True)


def add_prepared(profile_id: int, prepared: images.Prepared, *, by_member: bool = False) -> Photo:
    """Call it outside a transaction: storage may be slow, and a rollback would not remove the files."""
    photo = Photo.objects.create(
        profile_id=profile_id,
        source_digest=prepared.source_digest,
        perceptual_hash=prepared.perceptual_hash,
        needs_preview=False,
    )
    shown = None
    try:
        for size, content in prepared.files.items():
            default_storage.save(file_name(photo.key, size), ContentFile(content))
        event = Changed(profile_id) if by_member else ProfilesLoaded(profile_id, profile_id)
        shown = _show(photo, prepared.preview, event)
    finally:
        if shown is not photo:
            delete_files(photo.key)
            photo.delete()
    return shown


@transaction.atomic
def remove_photo(profile_id: int, key: str, *, by_staff: bool = False) -> None:
    """Its links stop working at once, and its files go after the commit."""
    keys = (profile := lock_profile(profile_id)).photo_keys.split()
    if key not in keys:
        raise NotFoundError()
    _set_order(profile, [other for other in keys if other != key])
    Photo.objects.filter(key=key).update(state=Photo.State.REMOVED)
    events.publish(PhotoRemoved(key, by_staff))
    events.publish(CardChanged(profile_id))
    events.publish(Changed(profile_id))


@transaction.atomic
def reorder_photos(profile_id: int, keys: Sequence[str]) -> None:
    profile = lock_profile(profile_id)
    if sorted(keys) != sorted(profile.photo_keys.split()):
        raise ConflictError("List the key of each of your photos, once.", code="photos_changed", field="keys")
    _set_order(profile, keys)
    events.publish(CardChanged(profile_id))


def delete_files(key: str) -> None:
    for size in images.SIZES:
        default_storage.delete(file_name(key, size))


def discard(photos: QuerySet[Photo]) -> None:
    """Remove photos that are not on show, with their rows."""
    for photo in photos:
        delete_files(photo.key)
        photo.delete()


def discard_unfinished() -> None:
    """Clear up after processes that died during an upload."""
    discard(Photo.objects.filter(state=Photo.State.ARRIVING, created_at__lt=timezone.now() - LONGEST_UPLOAD))


def add_missing_previews() -> None:
    """Read the photos that have none, newest first. It stops in time to let other jobs run."""
    ends = time.monotonic() + PREVIEWING_SECONDS
    waiting = Photo.objects.filter(needs_preview=True).order_by("-pk")
    while some := list(waiting[:100]):
        for photo in some:
            _store_preview(photo, _read_preview(photo.key))
            if time.monotonic() > ends:
                return


def _read_preview(key: str) -> images.Preview | None:
    try:
        with default_storage.open(file_name(key)) as file:
            return images.preview_of(file.read())
    except FileNotFoundError:
        return None


@transaction.atomic
def _store_preview(photo: Photo, preview: images.Preview | None) -> None:
    """Not by `lock_profile`: a banned member's photos may come back."""
    profile = Profile.objects.select_for_update(no_key=True).get(pk=photo.profile_id)
    if preview:
        _set_order(profile, profile.photo_keys.split(), {photo.key: preview})
    Photo.objects.filter(pk=photo.pk).update(needs_preview=False)


@transaction.atomic
def _show(photo: Photo, preview: images.Preview, event: events.Event) -> Photo:
    keys = (profile := lock_profile(photo.profile_id)).photo_keys.split()
    if twin := Photo.objects.filter(key__in=keys, source_digest=photo.source_digest).first():
        return twin
    if len(keys) >= MOST_PHOTOS:
        raise ConflictError(f"A profile has up to {MOST_PHOTOS} photos. Remove one first.", code="too_many_photos")
    photo.state = Photo.State.SHOWN
    photo.save(update_fields=["state"])
    _set_order(profile, [*keys, photo.key], {photo.key: preview})
    events.publish(event)
    if isinstance(event, Changed):
        events.publish(CardChanged(photo.profile_id))
    return photo


def _set_order(locked: Profile, keys: Sequence[str], added: Mapping[str, images.Preview] | None = None) -> None:
    """A preview shows something of its photo, so it goes when the photo does."""
    previews = msgspec.json.decode(locked.photo_previews_json) | dict(added or {})
    kept = msgspec.json.encode({key: previews[key] for key in keys if key in previews}).decode()
    Profile.objects.filter(pk=locked.pk).update(photo_keys=" ".join(keys), photo_previews_json=kept)
