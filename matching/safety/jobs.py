from datetime import time, timedelta
from typing import Any

from django.db.models import Q

from cmb import personal_data
from cmb.queue.jobs import periodic
from matching.people.models import Block, LiftedBlock
from matching.safety import reports, sanctions, sealing
from matching.safety.models import Report, Sanction, SanctionKind

periodic("sanctions.lift_expired", every=timedelta(seconds=30))(sanctions.lift_expired)
periodic("reports.drop_old", daily_at=time(4, 20))(reports.drop_old)
periodic("sealed_records.drop_expired", every=timedelta(hours=1))(sealing.drop_expired)
personal_data.eraser("sealed records")(sealing.erase_for_reporter)


@personal_data.exporter("safety")
def export_safety(member: int) -> dict[str, Any]:
    """Reports about the member are left out, as are moderators' own reasons: they would tell who complained."""
    blocks = Block.objects.filter(blocker=member).select_related("blocked").order_by("pk")
    made = Report.objects.filter(reporter=member).select_related("reported").defer("evidence").order_by("pk")
    return {
        "blocks": [{"profile": one.blocked.public_id, "created_at": one.created_at} for one in blocks],
        "reports": [
            {
                "profile": one.reported.public_id,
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


@personal_data.eraser("blocks")
def erase_blocks(member: int) -> None:
    """Reports and sanctions stay, for moderation."""
    Block.objects.filter(Q(blocker=member) | Q(blocked=member)).delete()
    LiftedBlock.objects.filter(blocker=member).delete()
