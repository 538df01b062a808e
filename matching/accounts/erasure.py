"""Exporting and erasing all that is held about a member. Each app registers its part in `cmb.personal_data`."""

from datetime import UTC, date, datetime
from typing import Any

from django.db import transaction

from cmb import events, personal_data
from matching.accounts import bans, verification
from matching.accounts.credentials import owner_proved_by
from matching.accounts.models import ProviderLink
from matching.people import identities
from matching.people.events import (
    Erased,
)
from matching.people.ids import ERASED_PREFIX, erased_id
from matching.people.models import Profile, Status, Token
from matching.safety import sealing

# What every deleted profile holds in the columns that cannot be empty.
_NOBODY = {"gender": 1, "seeks": 7, "birth_date": date(1970, 1, 1), "latitude": 0, "longitude": 0}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def export_account(profile_id: int) -> dict[str, Any]:
    return {section: step.run(profile_id) for section, step in sorted(personal_data.EXPORTERS.items())}


@transaction.atomic
def erase_account(profile_id: int) -> None:
    """Sign the member out, hide them and blank their profile now; a worker clears the rest. A repeat does nothing."""
    profile = Profile.objects.select_for_update(no_key=True).get(pk=profile_id)
    if profile.status == Status.DELETED:
        return
    identities.retire(profile_id, profile.birth_date)
    Token.objects.filter(profile=profile).delete()
    ProviderLink.objects.filter(profile=profile).delete()
    verification.void_all(profile.email)
    sealing.seal_profile(profile)
    # A new row over the old one, so that a column added later is blanked too. The erasers may need the ids.
    ids = {name: getattr(profile, name) for name in ("id", "public_id", "external_id", "email")}
    Profile(status=Status.DELETED, created_at=_EPOCH, contacts_changed=0, **ids, **_NOBODY).save(force_update=True)
    if profile.status == Status.BANNED and not bans.suspended_until(profile_id):
        identities.set_barred([profile_id])
    events.publish(Erased(profile_id, profile.public_id, profile.external_id))


@transaction.atomic
def erase_by_ticket(ticket: str) -> None:
    """For someone who cannot sign in, such as a banned member."""
    proof = verification.check_ticket(ticket)
    erase_account(owner_proved_by(proof).pk)


def finish_erasure(profile_id: str) -> None:
    deleted = Profile.objects.filter(pk=profile_id, status=Status.DELETED)
    for profile in deleted:
        sealing.seal_evidence(profile.pk)
        _run_erasers(profile.pk)
        if not profile.external_id.startswith(ERASED_PREFIX):
            # The public id stays: others block and report by it, and a new one would tell them of the deletion.
            deleted.update(email="", external_id=erased_id(profile.external_id))
        deleted.update(last_active=None)


def _run_erasers(profile_id: int) -> None:
    """One step's failure does not hold up the others."""
    failures = []
    for step in personal_data.ERASERS.values():
        try:
            step.run(profile_id)
        except Exception as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
