"""The phone numbers and addresses that a member hides from.

It holds one way. Were anything to change for the member who lists a number, they would learn whose it is. So their own
feed, likes and matches stay as they are, and no statement here asks whether an entry is a member's.
"""

from collections.abc import Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from cmb.errors import DomainError
from matching.contacts.hashing import normalise
from matching.contacts.models import HiddenFrom
from matching.contacts.phones import read_phone
from matching.people import identities
from matching.people.models import IdentityHash, Profile
from matching.people.services import lock_profile

MOST_ENTRIES = 5000
MOST_NAMED = 5


class Added(NamedTuple):
    total: int
    skipped: list[str]


def not_hiding_sql(hider: str, viewer: str) -> str:
    """Takes SQL expressions for two ids. Scalar subqueries, so that the planner cannot walk the hider's whole list."""
    return (
        f"(SELECT 1 FROM people_identitymark known WHERE known.profile_id = {viewer} AND (SELECT 1 FROM"
        f" contacts_hiddenfrom WHERE digest = known.digest AND owner_id = {hider}) = 1 LIMIT 1) IS NULL"
    )


def hiders_sql(viewer: str) -> str:
    """A query for everyone who hides from the viewer: one look-up for a whole page."""
    return (
        "SELECT hidden.owner_id FROM people_identitymark known CROSS JOIN contacts_hiddenfrom hidden"
        f" WHERE known.profile_id = {viewer} AND hidden.digest = known.digest"
    )


def entries_against(viewer: int) -> QuerySet[HiddenFrom]:
    return HiddenFrom.objects.filter(digest__in=IdentityHash.objects.filter(profile=viewer).values("digest"))


def not_hiding(viewer: int, field: str) -> Q:
    """`not_hiding_sql` for the ORM: keeps rows whose profile in `field` does not hide from the viewer."""
    return ~Q(Exists(entries_against(viewer).filter(owner=OuterRef(field))))


def entries_of(member: int) -> QuerySet[HiddenFrom]:
    return HiddenFrom.objects.filter(owner=member)


def add(member: int, contacts: Sequence[str], *, skip_unreadable: bool = False) -> Added:
    """A repeat adds nothing. An entry that names nobody is refused, lest the member think themselves hidden."""
    country = Profile.objects.values_list("country", flat=True).get(pk=member)
    read = {contact: _read(contact, country) for contact in contacts}
    unreadable = [contact for contact, found in read.items() if not found]
    if unreadable and not skip_unreadable:
        named = ", ".join(map(repr, unreadable[:MOST_NAMED])) + (" and more" if unreadable[MOST_NAMED:] else "")
        message = f"Neither an e-mail address nor a phone number with its area code: {named}. Nothing was added."
        raise DomainError(message, field="contacts")
    rows = [
        HiddenFrom(owner_id=member, digest=identities.digest(identity), hint=hint)
        for identity, hint in filter(None, read.values())
    ]
    with transaction.atomic():
        lock_profile(member)
        HiddenFrom.objects.bulk_create(rows, ignore_conflicts=True)
        if (total := entries_of(member).count()) > MOST_ENTRIES:
            message = f"The list holds up to {MOST_ENTRIES:,}. Nothing was added."
            raise DomainError(message, field="contacts", field_code="max_length")
    return Added(total, unreadable)


def _read(contact: str, country: str) -> tuple[str, str] | None:
    """The identity, and enough of the contact for its owner to tell it from their others."""
    normal = normalise(contact, country)
    if "@" not in normal:
        number = read_phone(normal, country)
        return (identities.phone_identity(number), f"…{number[-4:]}") if number else None
    try:
        validate_email(normal)
    except ValidationError:
        return None
    name, _, domain = normal.rpartition("@")
    return identities.mailbox(normal), f"{name[: min(2, len(name) // 2)]}…@{domain}"
