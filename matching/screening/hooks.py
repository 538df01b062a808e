from typing import Any

from django.conf import settings
from django.core import checks as system_checks

from cmb import indexes, personal_data
from cmb.events import Delivery, subscriber
from cmb.redis.client import get_bulk_client
from matching.decisions.events import LikeWithdrawn
from matching.people.api.serializers import MORE_ABOUT_ME
from matching.people.events import AccountsLinked, CardChanged, Joined, MemberEvent, PhotoRemoved
from matching.safety.events import Reported, Sanctioned
from matching.screening import barred_photos, bursts, checks, copies, holds, pasting, profiles, reported, rules
from matching.screening.api.serializers import ExportedHoldSerializer, ReviewSerializer, as_told
from matching.screening.events import HoldClosed
from matching.screening.models import BarredPhoto, Fingerprint, Hold, HoldKind, HoldStatus

checks.TEXT_CHECKS.add(rules.CONTACT_DETAILS, rules.check_contact_details)
checks.TEXT_CHECKS.add("copies", copies.check)
checks.TEXT_CHECKS.add("pasting", rules.check_pasting)
checks.PHOTO_CHECKS.add("barred_photos", barred_photos.check)
checks.ADDRESS_CHECKS.add("throwaway", rules.check_throwaway)

MORE_ABOUT_ME.add("review", ReviewSerializer)
indexes.register(indexes.Index("pasted texts", 1, [pasting.KEYS]))
indexes.register(indexes.Index("bursts of likes", 1, [bursts.KEYS]))
personal_data.not_exported(Fingerprint, BarredPhoto, because="Hashes would tell the member nothing.")
personal_data.not_erased(BarredPhoto, because="Deleting an account must not bring a barred photo back.")


@system_checks.register()
def check_names(**_: Any) -> list[system_checks.CheckMessage]:
    known = sorted({*checks.TEXT_CHECKS, *checks.PHOTO_CHECKS, *checks.ADDRESS_CHECKS, checks.REPORTS, checks.BURSTS})
    hint = f"The checks are {', '.join(known)}."
    return [
        system_checks.Error(f"CMB_CHECKS_OFF names {name!r}, which is no check.", hint=hint, id="screening.E001")
        for name in settings.CHECKS_OFF
        if name not in known
    ]


@subscriber("screening.screen_profile", Joined, CardChanged, delivery=Delivery.IN_TRANSACTION)
def screen_profile(event: MemberEvent) -> None:
    if not (isinstance(event, CardChanged) and event.by_hold):
        profiles.screen(event.profile)


@subscriber("screening.take_off", HoldClosed, delivery=Delivery.IN_TRANSACTION)
def take_off(closed: HoldClosed) -> None:
    if closed.status == HoldStatus.UPHELD and closed.kind in (HoldKind.PROFILE, HoldKind.PHOTO):
        profiles.take_off(Hold.objects.get(pk=closed.hold))


# In the transaction, since the files go right after it.
@subscriber("screening.bar_removed_photo", PhotoRemoved, delivery=Delivery.IN_TRANSACTION)
def bar_removed_photo(removed: PhotoRemoved) -> None:
    if removed.by_staff:
        barred_photos.bar_removed(removed.key)


@subscriber("screening.follow_ban", Sanctioned)
def follow_ban(sanctioned: Sanctioned) -> None:
    barred_photos.follow_ban(sanctioned.profile)


@subscriber("screening.count_reports", Reported)
def count_reports(report: Reported) -> None:
    reported.hold_if_enough(report.reported)


@subscriber("screening.count_earlier_reports", Joined, delivery=Delivery.IN_TRANSACTION)
def count_earlier_reports(joined: Joined) -> None:
    reported.hold_if_enough(joined.profile)


@subscriber("screening.follow_person", AccountsLinked, delivery=Delivery.IN_TRANSACTION)
def follow_person(linked: AccountsLinked) -> None:
    holds.follow_person(linked.accounts)


@subscriber("screening.drop_note", LikeWithdrawn, delivery=Delivery.IN_TRANSACTION)
def drop_note(withdrawn: LikeWithdrawn) -> None:
    note = holds.open_holds(withdrawn.liker).filter(kind=HoldKind.NOTE, recipient=withdrawn.liked)
    holds.close(note, HoldStatus.WITHDRAWN)


@personal_data.exporter("holds", Hold, shape=ExportedHoldSerializer(many=True))
def export_holds(member: int) -> list[dict[str, Any]]:
    return [as_told(hold) | {"status": hold.status} for hold in Hold.objects.filter(profile=member).order_by("pk")]


@personal_data.eraser("holds", Hold, Fingerprint)
def erase_holds(member: int) -> None:
    """What others sent to the member stays until it is judged: its author must not see the deletion."""
    holds.erase(member)
    Fingerprint.objects.filter(profile=member).delete()
    pasting.forget(get_bulk_client(), member)
    get_bulk_client().unlink(bursts.key(member))
