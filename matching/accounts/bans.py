"""Keeping banned people out, under a new account too."""

from collections.abc import Iterable
from datetime import datetime

from cmb.errors import ForbiddenError
from matching.people import identities
from matching.people.models import Profile, Status
from matching.safety import sanctions


def suspended_until(profile_id: int) -> datetime | None:
    sanction = sanctions.in_force(profile_id)
    return sanction.until if sanction else None


def refuse_if_barred(profile: Profile) -> None:
    if profile.status == Status.BANNED:
        raise _barred(suspended_until(profile.pk))


def refuse_barred_identities(proved: Iterable[str]) -> None:
    """For someone who has proved these identities, and may therefore be told."""
    known = identities.find(proved).values_list("profile", flat=True)
    if bar := sanctions.bar_on({account for one in known for account in identities.accounts_of(one)}):
        raise _barred(bar.until)


def _barred(until: datetime | None) -> ForbiddenError:
    if until:
        return ForbiddenError(f"This account is suspended until {until:%Y-%m-%d %H:%M} UTC.", code="suspended")
    return ForbiddenError("This account is banned.", code="banned")
