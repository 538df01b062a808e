"""Turns a contact into a keyed hash. A plain hash of a phone number is reversed by trying every number."""

import hashlib
import re
import unicodedata
from contextlib import suppress
from functools import cache

import phonenumbers
from django.conf import settings

_LOOKS_LIKE_PHONE = re.compile(r"(tel:)?[+(\d][\d\s()./+\u2010-\u2015-]{6,}")


def normalise(contact: str, country: str = "") -> str:
    """An e-mail address in lower case, a phone number in E.164, or an opaque id as it is."""
    # Address books wrap numbers in invisible direction marks.
    text = contact if contact.isascii() else "".join(c for c in contact if unicodedata.category(c) != "Cf")
    text = unicodedata.normalize("NFKC", text).strip()
    if "@" in text:
        return text.lower()
    if _LOOKS_LIKE_PHONE.fullmatch(text):
        with suppress(phonenumbers.NumberParseException):
            number = phonenumbers.parse(text, country or settings.DEFAULT_COUNTRY)
            if phonenumbers.is_possible_number(number):
                return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return text


def contact_hash(contact: str, country: str = "") -> int:
    """A signed 64-bit integer. `country` is the owner's, for numbers without a country code."""
    digest = hashlib.blake2b(normalise(contact, country).encode(), key=_key(settings.HASH_KEY), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@cache
def _key(secret: str) -> bytes:
    return hashlib.sha256(b"contacts:" + secret.encode()).digest()
