"""Turns a contact into a keyed hash. A plain hash of a phone number is reversed by trying every number."""

import hashlib
import unicodedata
from functools import cache

from django.conf import settings

from matching.contacts.phones import read_phone


def normalise(contact: str, country: str = "") -> str:
    """An e-mail address in lower case, a phone number in E.164, or an opaque id as it is. Empty if it names nobody."""
    # Address books wrap numbers in invisible direction marks.
    text = contact if contact.isascii() else "".join(c for c in contact if unicodedata.category(c) != "Cf")
    text = unicodedata.normalize("NFKC", text).strip()
    if "@" in text:
        return text.lower()
    phone = read_phone(text, country)
    return text if phone is None else phone


def contact_hash(contact: str, country: str = "") -> int | None:
    """A signed 64-bit integer, unless the contact names nobody. `country` is the owner's, for national numbers."""
    if not (normal := normalise(contact, country)):
        return None
    digest = hashlib.blake2b(normal.encode(), key=_key(settings.HASH_KEY), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@cache
def _key(secret: str) -> bytes:
    return hashlib.sha256(b"contacts:" + secret.encode()).digest()
