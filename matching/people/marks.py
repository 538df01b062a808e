"""Knowing a banned or deleted member again, by keyed hashes of how they signed in.

An identity is a mailbox, or a provider's name and its id for the person.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac
from django.utils.encoding import punycode

from cmb.sql import Statement
from matching.people.models import IdentityMark

_marked = Statement(
    "SELECT m.digest FROM people_identitymark m JOIN people_profile p ON p.id = m.profile_id"
    " WHERE m.digest IN TEXTS(:digests) AND p.status IN ('banned', 'deleted')"
)


def mailbox(email: str) -> str:
    """An address without the variations that reach the same inbox: case, quotes, a +tag, Gmail's dots and the like."""
    name, _, domain = email.lower().rpartition("@")
    name = name.replace('"', "").replace("\\", "").partition("+")[0]
    with suppress(UnicodeError):
        domain = punycode(domain)  # As it is when mail is sent, which folds look-alike letters.
    if domain in ("gmail.com", "googlemail.com"):
        name, domain = name.replace(".", ""), "gmail.com"
    return f"{name}@{domain}"


def remember(identities: Iterable[tuple[int, str]]) -> None:
    """Takes pairs of a profile's id and an identity. A mark has effect only while its profile is banned or deleted."""
    marks = [IdentityMark(profile_id=profile_id, digest=_digest(identity)) for profile_id, identity in identities]
    IdentityMark.objects.bulk_create(marks, ignore_conflicts=True)


def ban_deleted(profile_id: int, *, banned: bool = True) -> None:
    """Say whether the owner of a deleted account is barred from signing up again."""
    IdentityMark.objects.filter(profile=profile_id).update(banned=banned)


def find(identities: Iterable[str]) -> QuerySet[IdentityMark]:
    return IdentityMark.objects.filter(digest__in=list(map(_digest, identities)))


def banned_or_deleted(emails: Sequence[str]) -> set[str]:
    """Those of the addresses that a file must not bring in."""
    if not IdentityMark.objects.exists():
        return set()
    digests = {email: _digest(mailbox(email)) for email in emails}
    marked = {digest for (digest,) in _marked.rows(digests=list(digests.values()))}
    return {email for email, digest in digests.items() if digest in marked}


def _digest(identity: str) -> str:
    return salted_hmac("identity mark", identity, settings.HASH_KEY, algorithm="sha256").hexdigest()
