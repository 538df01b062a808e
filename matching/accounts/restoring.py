"""What a restore must not undo, or leave behind. Ids are public ones, as the backup may be another service's."""

from collections.abc import Sequence
from itertools import batched
from pathlib import PurePosixPath
from typing import Any

from django.db import transaction

from matching.accounts import erasure
from matching.people import identities, photos
from matching.people.ids import erased_id
from matching.people.models import IdentityHash, Photo, Profile, Status, Token

CHUNK = 500


def note_tokens() -> dict[str, list[str]]:
    return {
        "members": list(Profile.objects.values_list("public_id", flat=True)),
        "valid": list(Token.objects.values_list("digest", flat=True)),
    }


def revoke_again(noted: dict[str, list[str]], _files: Sequence[str]) -> None:
    """A member whom the replaced database knew keeps only the tokens that it still held."""
    members, valid = set(noted["members"]), set(noted["valid"])
    restored = Token.objects.values_list("pk", "profile__public_id", "digest")
    revoked = [pk for pk, member, digest in restored.iterator() if member in members and digest not in valid]
    for chunk in batched(revoked, CHUNK, strict=False):
        Token.objects.filter(pk__in=chunk).delete()


def note_erased() -> dict[str, bool]:
    """Both ids of each, and whether they are barred. 0.1.0 changed the public id at an erasure."""
    barred = set(IdentityHash.objects.filter(banned=True).values_list("profile", flat=True))
    erased = Profile.objects.filter(status=Status.DELETED).values_list("pk", "public_id", "external_id")
    return {name: pk in barred for pk, *names in erased for name in names}


def erase_again(erased: dict[str, bool], _files: Sequence[str]) -> None:
    if not erased:
        return
    alive = Profile.objects.exclude(status=Status.DELETED).values_list("pk", "public_id", "external_id")
    found = {
        pk: erased[name]
        for pk, public_id, external_id in alive.iterator()
        for name in (public_id, external_id, erased_id(external_id))
        if name in erased
    }
    for pk, barred in found.items():
        with transaction.atomic():
            erasure.erase_account(pk)
            if barred:
                identities.set_barred([pk])


def note_photos() -> list[Any]:
    return list(Photo.objects.values_list("key", flat=True))


def delete_unnamed_photos(keys: list[str], files: Sequence[str]) -> None:
    """Only files that either side knew of, since something else may share the bucket."""
    brought = {PurePosixPath(name).name.rpartition("-")[0] for name in files if name.startswith("photos/")}
    named = Photo.objects.exclude(state=Photo.State.REMOVED).values_list("key", flat=True)
    for key in brought.union(keys).difference(named):
        photos.delete_files(key)
