"""Keeping banned people out, under a new account too."""

from collections.abc import Iterable
from datetime import datetime

from cmb.errors import ForbiddenError
from matching.people import identities
from matching.people.models import Profile, Status
from matching.safety import appeals, sanctions


def suspended_until(profile_id: int) -> datetime | None:
    sanction = sanctions.in_force(profile_id)
    return sanction.until if sanction else None


def refuse_if_barred(profile: Profile) -> None:
    if profile.status == Status.BANNED:
        raise _barred(suspended_until(profile.pk), **appeals.explain(profile))


def refuse_barred_identities(proved: Iterable[str]) -> None:
    """For someone who has proved these identities, and may therefore be told. Not why: an address can change hands."""
    known = identities.find(proved).values_list("profile", flat=True)
    if bar := sanctions.bar_on({account for one in known for account in identities.accounts_of(one)}):
        raise _barred(bar.until)


def _barred(until: datetime | None, **known: str | None) -> ForbiddenError:
    details = {"until": until, "reason": None, "appeal_token": None, "appeal": None, "answer": None} | known
    if until:
        message = f"This account is suspended until {until:%Y-%m-%d %H:%M} UTC."
        return ForbiddenError(message, code="suspended", details=details)
    return ForbiddenError("This account is banned.", code="banned", details=details)
