from datetime import datetime
from typing import Any, TypedDict

from cmb import personal_data
from cmb.events import Delivery, subscriber
from matching.people import photos
from matching.people.events import (
    AccountsLinked,
)
from matching.people.models import Block, LiftedBlock, Photo
from matching.safety import (
    blocks,
    reports,
    sanctions,
    sealing,
    webhooks,  # noqa: F401
)
from matching.safety.models import Appeal, Report, Sanction, SanctionKind, SealedRecord

reports.EVIDENCE.add("profile", reports.copy_profile)
reports.EVIDENCE.add("note", reports.copy_note)
sealing.SOURCES.add("note", sealing.likes_of)
sealing.SOURCES.add("block", sealing.blocks_of)

personal_data.eraser("blocks", Block, LiftedBlock)(blocks.erase)
personal_data.eraser("sealed records", SealedRecord)(sealing.erase_for_reporter)
personal_data.not_erased(Report, Sanction, because="Moderators need them when the person returns.")
personal_data.not_exported(SealedRecord, because="Only a report opens one.")
personal_data.not_exported(LiftedBlock, because="It only keeps an old file from bringing a block back.")


@subscriber("safety.follow_person", AccountsLinked, delivery=Delivery.IN_TRANSACTION)
def follow_person(linked: AccountsLinked) -> None:
    blocks.follow_person(linked.accounts)
    sanctions.follow_person(linked.accounts)


class ExportedBlock(TypedDict):
    profile: str
    created_at: datetime


class ExportedReport(TypedDict):
    profile: str
    reason: str
    details: str
    created_at: datetime


class ExportedSanction(TypedDict):
    kind: str
    reason: str | None
    until: datetime | None
    created_at: datetime


class ExportedAppeal(TypedDict):
    text: str
    created_at: datetime
    granted: bool | None
    answer: str


class ExportedSafety(TypedDict):
    blocks: list[ExportedBlock]
    reports: list[ExportedReport]
    sanctions: list[ExportedSanction]
    appeals: list[ExportedAppeal]


@personal_data.exporter("safety", Appeal, Block, Report, Sanction, shape=ExportedSafety)
def export_safety(member: int) -> dict[str, Any]:
    """Reports about the member are left out, as are moderators' own reasons: they would tell who complained."""
    made = Report.objects.filter(reporter=member).select_related("reported").defer("evidence").order_by("pk")
    return {
        "blocks": [
            {"profile": one.blocked.public_id, "created_at": one.created_at}
            for one in blocks.made_by(member).order_by("pk")
        ],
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
                "reason": one.reason if one.kind == SanctionKind.WARNING else one.message or None,
                "until": one.until,
                "created_at": one.created_at,
            }
            for one in Sanction.objects.filter(profile=member).order_by("pk")
        ],
        "appeals": list(
            Appeal.objects.filter(profile=member).order_by("pk").values("text", "created_at", "granted", "answer")
        ),
    }


@personal_data.eraser("appeals", Appeal)
def erase_appeals(member: int) -> None:
    Appeal.objects.filter(profile=member).delete()


@personal_data.eraser("photos", Photo)
def erase_photos(member: int) -> None:
    sealing.seal_photos(member)
    photos.discard(Photo.objects.filter(profile=member))
