"""Parting accounts that were taken for one person's, as when an address has passed to someone else."""

from collections import defaultdict
from collections.abc import Collection

from django.db import transaction

from cmb.errors import ConflictError
from matching.people import identities
from matching.people.models import IdentityHash
from matching.safety import blocks, sanctions


@transaction.atomic
def unlink(profile_id: int, strangers: Collection[int]) -> None:
    """Say that `strangers` are not this member's. Each side loses the bars and blocks that came from the other."""
    identities.lock_links()
    accounts = identities.accounts_of(profile_id)
    own, others = [one for one in accounts if one not in strangers], [one for one in accounts if one in strangers]
    if profile_id not in own or not others:
        raise ConflictError("Choose among the accounts that are linked to this one.")
    sharing: dict[str, list[IdentityHash]] = defaultdict(list)
    for row in IdentityHash.objects.filter(profile__in=accounts):
        sharing[row.digest].append(row)
    for digest, rows in sharing.items():
        # It stays with whoever has that mailbox now, or else had it last.
        keeper = max(rows, key=lambda row: (row.slot is not None, row.pk)).profile_id
        former = [row for row in rows if (row.profile_id in own) != (keeper in own)]
        if any(row.slot is not None for row in former):
            raise ConflictError("Both accounts use the same mailbox now. One of them must change its address first.")
        # Another hash rather than none, which keeps the former owner's accounts linked to each other.
        replacement = identities.digest(f"before {keeper} {digest}")
        IdentityHash.objects.filter(pk__in=[row.pk for row in former]).update(digest=replacement, signs_in=False)
    blocks.part_ways(accounts)
    sanctions.part_ways(own, others)
