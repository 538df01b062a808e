from typing import Any

from rest_framework import serializers

from cmb.api.open_sets import OpenSetField
from cmb.sql import Statement
from matching.people.models import Profile
from matching.screening.models import SENT, Hold, HoldKind, HoldStatus

MOST_SHOWN = 50

# Every reply of `me/` asks, and nearly always finds none.
_waiting = Statement(f"SELECT id FROM screening_hold WHERE profile_id = :member AND status = '{HoldStatus.OPEN}'")


def as_told(hold: Hold) -> dict[str, Any]:
    """What its author may know. A hold for reports passes for one on the account."""
    kind = HoldKind.CONDUCT.value if hold.kind == HoldKind.REPORTS else hold.kind
    photo = hold.key if hold.kind == HoldKind.PHOTO else None
    told = {"id": hold.public_id, "kind": kind, "field": hold.field or None, "text": hold.text, "photo": photo}
    return told | {"reason": hold.reason, "created_at": hold.created_at}


class HoldSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    kind = OpenSetField([kind for kind in HoldKind.values if kind != HoldKind.REPORTS])
    field = serializers.CharField(allow_null=True, help_text="Where in my profile. Changing it ends the hold.")
    text = serializers.CharField(allow_blank=True)
    photo = serializers.CharField(allow_null=True, help_text="A photo's key.")
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()


class ExportedHoldSerializer(HoldSerializer):
    status = OpenSetField(HoldStatus.values)


class ReviewSerializer(serializers.Serializer[Any]):
    """What of mine is waiting for a moderator."""

    is_hidden = serializers.BooleanField(help_text="I am in nobody's feed or likes, and cannot like anyone.")
    holds = HoldSerializer(many=True)

    def get_attribute(self, instance: Profile) -> dict[str, Any]:
        first = sorted(pk for (pk,) in _waiting.rows(member=instance.pk))[:MOST_SHOWN]
        waiting = list(Hold.objects.filter(pk__in=first).order_by("pk")) if first else []
        return {"is_hidden": any(one.kind not in SENT for one in waiting), "holds": list(map(as_told, waiting))}
