"""Recognising a photo that staff removed, or a banned member's.

Two hashes within 7 bits have a quarter within 1 bit, so a search probes 17 values in each of four indexes.
"""

from collections.abc import Iterable
from contextlib import suppress

from django.core.files.storage import default_storage
from django.db.models import Exists, OuterRef, Q, QuerySet
from PIL import Image

from matching.people import perceptual, photos
from matching.people.models import Photo, Status
from matching.safety.models import Sanction
from matching.screening.models import BarredPhoto

MOST_BITS_APART = 7
_QUARTERS = ("first", "second", "third", "fourth")


def check(photo: Photo) -> str | None:
    """Only a photo that came after the bar: a scammer's may be stolen from a member."""
    if photo.perceptual_hash is None:
        return None
    forms = [_quarters(photo.perceptual_hash), _quarters(perceptual.mirrored(photo.perceptual_hash))]
    probes = ((f"{name}__in", [near for form in forms for near in _near(form[name])]) for name in _QUARTERS)
    for barred in BarredPhoto.objects.filter(Q(*probes, _connector=Q.OR), created_at__lt=photo.created_at).values():
        apart = (sum((barred[name] ^ form[name]).bit_count() for name in _QUARTERS) for form in forms)  # type: ignore[literal-required]
        if min(apart) <= MOST_BITS_APART:
            return "It looks like a photo that our moderators have removed."
    return None


def bar_removed(key: str) -> None:
    BarredPhoto.objects.filter(key=key).update(was_removed=True)
    _bar(Photo.objects.filter(key=key), was_removed=True)


def follow_ban(member: int) -> None:
    """Bar the member's photos, or clear them, as their ban now stands."""
    _bar(_of_banned().filter(profile=member), was_removed=False)
    BarredPhoto.objects.filter(profile=member, was_removed=False).exclude(
        profile__status__in=(Status.BANNED, Status.DELETED)
    ).delete()


def bar_the_rest() -> None:
    """Those of members who were loaded as banned, or banned before photos had hashes."""
    _bar(_of_banned().exclude(Exists(BarredPhoto.objects.filter(key=OuterRef("key")))).iterator(), was_removed=False)


def _of_banned() -> QuerySet[Photo]:
    suspended = Sanction.objects.filter(profile=OuterRef("profile"), in_force=True, until__isnull=False)
    return Photo.objects.filter(~Exists(suspended), profile__status=Status.BANNED).exclude(state=Photo.State.ARRIVING)


def _bar(chosen: Iterable[Photo], *, was_removed: bool) -> None:
    for photo in chosen:
        if (found := photo.perceptual_hash or _hash_of_file(photo.key)) is not None:
            barred = BarredPhoto(
                profile_id=photo.profile_id, key=photo.key, was_removed=was_removed, **_quarters(found)
            )
            BarredPhoto.objects.bulk_create([barred], ignore_conflicts=True)


def _hash_of_file(key: str) -> int | None:
    with suppress(FileNotFoundError), default_storage.open(photos.file_name(key, "small")) as file:
        return perceptual.hash_of(Image.open(file))
    return None


def _quarters(picture_hash: int) -> dict[str, int]:
    return {name: picture_hash >> 16 * index & 0xFFFF for index, name in enumerate(_QUARTERS)}


def _near(quarter: int) -> list[int]:
    return [quarter, *(quarter ^ 1 << bit for bit in range(16))]
