"""Keeping banned people out, under a new account too."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet

from cmb.errors import ForbiddenError
from matching.accounts.models import ProviderLink
from matching.people import marks
from matching.people.models import Profile, Status
from matching.safety import sanctions


def provider_identity(provider: str, subject: str) -> str:
    return f"{provider} {subject}"  # No address has a space.


def remember(profiles: QuerySet[Profile]) -> None:
    """Mark every way in which these members sign in."""
    if emails := dict(profiles.values_list("pk", "email")):
        links = ProviderLink.objects.filter(profile__in=profiles).values_list("profile", "provider", "subject")
        marks.remember((pk, marks.mailbox(email)) for pk, email in emails.items() if email)
        marks.remember((pk, provider_identity(provider, subject)) for pk, provider, subject in links)


def suspended_until(profile_id: int) -> datetime | None:
    sanction = sanctions.in_force(profile_id)
    return sanction.until if sanction else None


def refuse_if_barred(profile: Profile) -> None:
    if profile.status == Status.BANNED:
        raise _barred(suspended_until(profile.pk))


def refuse_barred_identities(identities: Iterable[str]) -> None:
    """For someone who has proved these identities, and may therefore be told."""
    for mark in marks.find(identities).select_related("profile"):
        if mark.banned:
            raise _barred(None)
        refuse_if_barred(mark.profile)
        if until := suspended_until(mark.profile_id):  # Deleting the account does not cut a suspension short.
            raise _barred(until)


def _barred(until: datetime | None) -> ForbiddenError:
    if until:
        return ForbiddenError(f"This account is suspended until {until:%Y-%m-%d %H:%M} UTC.", code="suspended")
    return ForbiddenError("This account is banned.", code="banned")
