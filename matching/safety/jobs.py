from datetime import time, timedelta
from typing import Any

from django.db import transaction

from cmb import outbox, personal_data
from cmb.queue.jobs import periodic
from matching.people import identities
from matching.safety import blocks, reports, sanctions, sealing
from matching.safety.models import Report, Sanction, SanctionKind

periodic("sanctions.lift_expired", every=timedelta(seconds=30))(sanctions.lift_expired)
periodic("reports.drop_old", daily_at=time(4, 20))(reports.drop_old)
periodic("sealed_records.drop_expired", every=timedelta(hours=1))(sealing.drop_expired)
personal_data.eraser("blocks")(blocks.erase)
personal_data.eraser("sealed records")(sealing.erase_for_reporter)


@personal_data.exporter("safety")
def export_safety(member: int) -> dict[str, Any]:
    """Reports about the member are left out, as are moderators' own reasons: they would tell who complained."""
    made = Report.objects.filter(reporter=member).select_related("reported").defer("evidence").order_by("pk")
    return {
        "blocks": [
            {"profile": one.known_id, "created_at": one.created_at} for one in blocks.made_by(member).order_by("pk")
        ],
        "reports": [
            {
                "profile": one.known_id or one.reported.public_id,
                "reason": one.reason,
                "details": one.details,
                "created_at": one.created_at,
            }
            for one in made
        ],
        "sanctions": [
            {
                "kind": one.kind,
                "reason": one.reason if one.kind == SanctionKind.WARNING else None,
                "until": one.until,
                "created_at": one.created_at,
            }
            for one in Sanction.objects.filter(profile=member).order_by("pk")
        ],
    }


@outbox.effect(identities.LINK_FOUND)
def follow_found_links(profile_ids: list[str]) -> None:
    for profile_id in profile_ids:
        with transaction.atomic():
            identities.announce_links([int(profile_id)])
