"""Holds, as items of the moderators' queue."""

from typing import Any

from django.db.models import Case, F, QuerySet, When

from matching.people import photos
from matching.screening import holds
from matching.screening.models import SENT, Hold, HoldKind, HoldStatus
from matching.staff.review import KINDS, Description, Kind


def _waiting(kinds: list[HoldKind]) -> QuerySet[Any]:
    # A hidden profile comes before a spam report, since its owner may be innocent and is waiting.
    gravity = Case(When(kind=HoldKind.REPORTS, then=65), When(kind__in=SENT, then=25), default=45)
    return Hold.objects.filter(status=HoldStatus.OPEN, kind__in=kinds).annotate(member=F("profile"), gravity=gravity)


def _describe(hold: Hold) -> Description:
    label = f"Held: {hold.get_kind_display().lower()}"
    if hold.kind == HoldKind.REPORTS:
        return Description(label, "Several unrelated, established members reported this profile.")
    if hold.kind == HoldKind.PHOTO:
        return Description(label, hold.reason, images=list(filter(None, [photos.thumbnail_url(hold.key)])))
    return Description(label, f"{hold.reason} {hold.field or 'Text'}: {hold.text}" if hold.text else hold.reason)


def _kind(plural: str, permission: str, kinds: list[HoldKind], dismissal: str) -> Kind:
    return Kind(
        plural,
        permission,
        lambda: _waiting(kinds),
        _describe,
        dismiss=lambda hold, by: holds.release([hold.pk], by=by),
        uphold=lambda hold, by: holds.uphold([hold.pk], by=by),
        dismissal=dismissal,
    )


_OF_PROFILES = [kind for kind in HoldKind if kind not in SENT]
KINDS.add("held_profiles", _kind("Held profiles", "staff.moderate", _OF_PROFILES, "Held profiles are shown again."))
KINDS.add("held_texts", _kind("Held notes and messages", "staff.moderate", list(SENT), "Held texts are delivered."))
