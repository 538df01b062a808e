"""Each member's inbox. What enters it is also pushed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import msgspec
from django.db import transaction
from django.utils import timezone

from cmb import events
from cmb.sql import Statement, timestamp
from matching.chat import kinds
from matching.chat.events import Notified
from matching.chat.models import Mute, Notification, PreviewOptOut
from matching.people.models import Profile, new_public_id

KEPT_FOR = timedelta(days=90)
BATCH = 5000

# Each listed value is a new public id followed by a member's id, so that the statement has one list.
_OWNER = "CAST(substr(value, 25) AS integer)"
_insert = Statement(
    "INSERT INTO chat_notification (public_id, owner_id, kind, key, data, created_at)"
    f" SELECT substr(value, 1, 24), {_OWNER}, :kind, :key, :data, :now FROM TEXTS(:owners)"
    f" WHERE (SELECT status FROM people_profile WHERE people_profile.id = {_OWNER}) IN ('active', 'paused')"
    " ON CONFLICT (owner_id, kind, key) DO NOTHING RETURNING id"
)
_ABOUT_MATCH = "owner_id = :owner AND kind IN ('match', 'message') AND key = :match"
_mark_match_read = Statement(f"UPDATE chat_notification SET read = true WHERE {_ABOUT_MATCH} AND NOT read")
_withdraw = Statement(f"DELETE FROM chat_notification WHERE {_ABOUT_MATCH}")


def notify(profile_ids: Iterable[int], kind: str, key: str, data: Mapping[str, Any]) -> None:
    """Tell members of something, once per member, kind and key. Call it in the transaction that makes it true."""
    if kind not in kinds.KINDS:
        raise ValueError(f"{kind!r} is no kind of notification. Add it with matching.chat.kinds.register in hooks.py.")
    owners = sorted(set(profile_ids))
    for start in range(0, len(owners), BATCH):
        written = _insert.rows(
            owners=[f"{new_public_id()}{owner}" for owner in owners[start : start + BATCH]],
            kind=kind,
            key=key,
            data=msgspec.json.encode(data).decode(),
            now=timestamp(timezone.now()),
        )
        if written:
            events.publish(Notified(tuple(pk for (pk,) in written), kind))


def mark_read(owner: int, public_ids: Sequence[str] | None = None) -> None:
    """The named notifications, or all."""
    unread = Notification.objects.filter(owner=owner, read=False)
    if public_ids is not None:
        # Found by their own index first: a planner may otherwise go through all that the owner has not read.
        named = Notification.objects.filter(public_id__in=public_ids).values_list("pk", "owner")
        unread = Notification.objects.filter(pk__in=[pk for pk, whose in named if whose == owner])
    unread.update(read=True)


def mark_match_read(owner: int, match: str) -> None:
    _mark_match_read.rows(owner=owner, match=match)


def withdraw(owner: int, match: str) -> None:
    """Take back what the owner was told about a match, and with it any push that has not gone out."""
    _withdraw.rows(owner=owner, match=match)


def muted_kinds(owner: int) -> list[str]:
    return sorted(Mute.objects.filter(owner=owner, kind__in=kinds.mutable()).values_list("kind", flat=True))


@transaction.atomic
def set_muted_kinds(owner: int, muted: Collection[str]) -> None:
    Profile.objects.select_for_update(no_key=True).only("pk").get(pk=owner)  # Two devices' lists must not mix.
    Mute.objects.filter(owner=owner).delete()
    Mute.objects.bulk_create(Mute(owner_id=owner, kind=kind) for kind in set(muted))


def shows_previews(owner: int) -> bool:
    return not PreviewOptOut.objects.filter(owner=owner).exists()


def set_previews(owner: int, *, shown: bool) -> None:
    if shown:
        PreviewOptOut.objects.filter(owner=owner).delete()
    else:
        PreviewOptOut.objects.bulk_create([PreviewOptOut(owner_id=owner)], ignore_conflicts=True)


def drop_old() -> None:
    old = Notification.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    while found := list(old.values_list("pk", flat=True)[:BATCH]):
        old.filter(pk__in=found).delete()
