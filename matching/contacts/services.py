"""Storing contact lists in SQL, and copying them to Redis."""

import time
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from django.db import transaction
from django.utils import timezone

from cmb import events
from cmb.errors import ThrottledError
from cmb.redis.client import get_bulk_client
from matching.contacts.events import ContactsChanged
from matching.contacts.hashing import contact_hash
from matching.contacts.models import ContactList
from matching.contacts.sets import ContactSets
from matching.people.models import Profile

MOST_CONTACTS = 5000
# Each changed upload could test whether a card's owner knows one contact, so they are few.
UPLOADS_PER_DAY = 5
HASH = np.dtype("<i8")
INDEXED_AT_ONCE = 200

# It keeps Redis in step. A loader waits for it.
SUBSCRIBER = "contacts.index"


def pack(hashes: Iterable[int]) -> bytes:
    return np.unique(np.fromiter(hashes, HASH)).tobytes()


def count_contacts(member: int) -> int:
    return len(_stored([member]).get(member, b"")) // HASH.itemsize


def upload(member: int, contacts: Sequence[str]) -> int:
    """Replace the member's list and return its size. The same list again, or an empty one, is always allowed."""
    country = Profile.objects.values_list("country", flat=True).get(pk=member)
    hashes = (contact_hash(contact, country) for contact in contacts)
    packed = pack(one for one in hashes if one is not None)
    with transaction.atomic():
        stored = ContactList.objects.select_for_update().get_or_create(profile_id=member)[0]
        if packed and packed != bytes(stored.hashes):
            _spend_upload(stored)
        store({member: packed})
    return len(packed) // HASH.itemsize


@transaction.atomic
def store(lists: Mapping[int, bytes]) -> int:
    """Replace packed lists, and count those that differed."""
    before = _stored(list(lists))
    changed = sorted(member for member, packed in lists.items() if packed != before.get(member, b""))
    rows = [ContactList(profile_id=member, hashes=lists[member]) for member in changed]
    ContactList.objects.bulk_create(rows, update_conflicts=True, unique_fields=["profile"], update_fields=["hashes"])
    Profile.objects.filter(pk__in=changed).update(contacts_changed=int(time.time()))
    events.publish_many(map(ContactsChanged, changed))
    return len(changed)


def reindex(members: Sequence[int]) -> None:
    sets = ContactSets(get_bulk_client())
    for start in range(0, len(members), INDEXED_AT_ONCE):
        batch = members[start : start + INDEXED_AT_ONCE]
        written, current = None, _stored(batch)
        # Read again after writing: another process may have indexed a newer list just before ours landed.
        while written != current:
            sets.replace((member, np.frombuffer(current.get(member, b""), HASH).tolist()) for member in batch)
            written, current = current, _stored(batch)


def _stored(members: Sequence[int]) -> dict[int, bytes]:
    rows = ContactList.objects.filter(pk__in=members).values_list("pk", "hashes")
    return {member: bytes(hashes) for member, hashes in rows}


def _spend_upload(stored: ContactList) -> None:
    now = timezone.now()
    used = stored.uploads if stored.upload_day == now.date() else 0
    if used >= UPLOADS_PER_DAY:
        until_midnight = 86400 - int(now.timestamp()) % 86400
        raise ThrottledError(f"Contacts can be changed {UPLOADS_PER_DAY} times a day.", retry_after=until_midnight)
    stored.upload_day, stored.uploads = now.date(), used + 1
    stored.save(update_fields=["upload_day", "uploads"])
