"""What a report would copy of a deleted member, kept encrypted for a while so that deleting is no way out of one.

Only `reports` opens it. Every step may be repeated: the first copy stands, since erasure begins after it.
"""

import zlib
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from cmb.hooks import Registry
from matching.decisions.matches import between
from matching.decisions.models import Decision, Verdict
from matching.people import photos
from matching.people.access import blocks_between
from matching.people.models import Block, Profile, Status
from matching.safety.models import SealedRecord

KEPT_FOR = timedelta(days=30)
WRITTEN_AT_ONCE = 200

_WAS_LIKE = Q(verdict=Verdict.LIKE) | Q(withdrawn=True)

# Takes a deleted member, and yields each person they dealt with and what that person's report may copy.
Source = Callable[[int], Iterable[tuple[int, Any]]]
SOURCES: Registry[Source] = Registry("sections of sealed evidence")


def likes_of(member: int) -> Iterator[tuple[int, str]]:
    return Decision.objects.filter(_WAS_LIKE, viewer=member).values_list("candidate", "note").iterator()


def blocks_of(member: int) -> Iterator[tuple[int, bool]]:
    """Nothing to copy, but proof of a dealing that erasure may remove."""
    made = Block.objects.filter(blocker=member, inherited=False)
    return ((blocked, True) for blocked in made.values_list("blocked", flat=True))


def shown_of(profile: Profile) -> dict[str, Any]:
    """The part of a profile that a report copies. Hidden answers are no part of it: the reporter never saw them."""
    shown = {name: getattr(profile, name) for name in ("name", "bio", "prompts", "photo_keys")}
    return shown | {"attributes": msgspec.json.decode(profile.shown_attributes_json)}


def seal_profile(profile: Profile) -> None:
    """One row, in the transaction that blanks the profile. The worker seals all that grows with a member's history."""
    content = _encrypt(_cipher(profile.pk), shown_of(profile))
    SealedRecord.objects.create(member=profile, section="profile", content=content)


def seal_evidence(member: int) -> None:
    """Before any of the member's history is erased."""
    if (profile := _profile_record(member)) is None:
        return
    cipher = _cipher(member)
    for section, supply in SOURCES.items():
        supplied = iter(supply(member))
        while some := dict(islice(supplied, WRITTEN_AT_ONCE)):
            gone = set(Profile.objects.filter(pk__in=some, status=Status.DELETED).values_list("pk", flat=True))
            common = {"member_id": member, "section": section, "deleted_at": profile.deleted_at}
            records = [
                SealedRecord(reporter_id=reporter, content=_encrypt(cipher, value), **common)
                for reporter, value in some.items()
                if reporter not in gone
            ]
            SealedRecord.objects.bulk_create(records, ignore_conflicts=True)


def seal_photos(member: int) -> None:
    """Before the member's files are deleted. It fails while storage does, so that they are not deleted uncopied."""
    profile = _profile_record(member)
    if profile is None or _unexpired(member).filter(section="photos").exists():
        return
    keys = _decrypt(profile, {"photo_keys": ""})["photo_keys"].split()
    content = _encrypt(_cipher(member), list(filter(None, map(photos.thumbnail_url, keys))))
    record = SealedRecord(member_id=member, section="photos", content=content, deleted_at=profile.deleted_at)
    SealedRecord.objects.bulk_create([record], ignore_conflicts=True)


def open_profile(member: int, reporter: int, section: str) -> Any:
    """The sealed `profile` or `photos`, if the two dealt with each other, or else None."""
    record = _unexpired(member).filter(reporter=None, section=section).first()
    return _decrypt(record, None) if record and _dealt_with(record, reporter) else None


def open_evidence(member: int, reporter: int, section: str, live: Any) -> Any:
    """What is sealed for this reporter, or else `live`. That is read first, so one of the two is always complete."""
    record = _unexpired(member).filter(reporter=reporter, section=section).first()
    return _decrypt(record, live) if record else live


def erase_for_reporter(reporter: int) -> None:
    """Nobody else could open these."""
    SealedRecord.objects.filter(reporter=reporter).delete()


def drop_expired() -> None:
    expired = SealedRecord.objects.filter(deleted_at__lte=timezone.now() - KEPT_FOR)
    while found := list(expired.values_list("pk", flat=True)[:500]):
        SealedRecord.objects.filter(pk__in=found).delete()


def _dealt_with(record: SealedRecord, reporter: int) -> bool:
    """Only what came before the deletion counts. The sealed rows are asked last, as they replace erased ones."""
    member, until = record.member_id, record.deleted_at
    decided = Q(viewer=reporter, candidate=member) | Q(_WAS_LIKE, viewer=member, candidate=reporter)
    proofs = (
        between(member, reporter),
        Decision.objects.filter(decided, at__lte=until),
        blocks_between(member, reporter).filter(inherited=False, created_at__lte=until),
        _unexpired(member).filter(reporter=reporter),
    )
    return any(proof.exists() for proof in proofs)


def _unexpired(member: int) -> QuerySet[SealedRecord]:
    """The date decides, so a stopped worker or a restored backup opens nothing late."""
    return SealedRecord.objects.filter(member=member, deleted_at__gt=timezone.now() - KEPT_FOR)


def _profile_record(member: int) -> SealedRecord | None:
    return _unexpired(member).filter(reporter=None, section="profile").first()


def _cipher(member: int) -> Fernet:
    key = salted_hmac("sealed record", str(member), settings.HASH_KEY, algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))


def _encrypt(cipher: Fernet, value: Any) -> bytes:
    return cipher.encrypt(zlib.compress(msgspec.json.encode(value), 1))


def _decrypt(record: SealedRecord, default: Any) -> Any:
    try:
        return msgspec.json.decode(zlib.decompress(_cipher(record.member_id).decrypt(bytes(record.content))))
    except InvalidToken:  # CMB_HASH_KEY has changed, which must stop neither a report nor an erasure.
        return default
