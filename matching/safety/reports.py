"""Reports of a person or a message. Each keeps a copy of what it is about, which neither member can alter."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from cmb import events
from cmb.errors import NotFoundError
from cmb.hooks import Registry
from cmb.sql import lock_pair
from matching.decisions.models import Decision
from matching.people import photos
from matching.people.models import Profile
from matching.safety import blocks, sealing
from matching.safety.events import Reported
from matching.safety.models import Report, ReportStatus

logger = logging.getLogger(__name__)

CLOSED_KEPT_FOR = timedelta(days=365)
RETRIED_WITHIN = timedelta(hours=1)

# Takes the report before it is saved, and returns values that JSON can hold.
Collector = Callable[[Report], Any]
EVIDENCE: Registry[Collector] = Registry("sections of evidence")


def copy_profile(report: Report) -> dict[str, Any]:
    pair = (report.reported_id, report.reporter_id)
    live = sealing.shown_of(Profile.objects.get(pk=report.reported_id))
    shown = sealing.open_profile(*pair, "profile") or live
    keys = shown.pop("photo_keys").split()
    stored = list(filter(None, map(_thumbnail, keys)))
    # Asked after storage, because erasure seals the photos before it deletes their files.
    sealed = sealing.open_profile(*pair, "photos") if len(stored) < len(keys) else None
    return shown | {"photos": sealed or stored}


def _thumbnail(key: str) -> str | None:
    try:
        return photos.thumbnail_url(key)
    except Exception as error:  # Each storage has errors of its own, and none may cost a report.
        logger.warning("A report goes without a photo: %s", type(error).__name__)
        return None


def copy_note(report: Report) -> str:
    like = Decision.objects.filter(viewer=report.reported_id, candidate=report.reporter_id)
    note = like.values_list("note", flat=True).first() or ""
    return str(sealing.open_evidence(report.reported_id, report.reporter_id, "note", note))


def file_report(
    reporter: int,
    reported: int,
    *,
    reason: str,
    details: str = "",
    message: str = "",
    block: bool = False,
) -> Report:
    """Anyone else may be reported, even once deleted. `message` is a public id.

    A retry adds a row only if the evidence is new or the first is closed. Either way it has the first one's public id
    and time, which therefore tell the reporter nothing about a person who is hidden from them.
    """
    if reporter == reported:
        raise NotFoundError()
    said = {"reporter_id": reporter, "reported_id": reported, "reason": reason, "details": details, "message": message}
    report = Report(**said)
    # Before the transaction, since storage may be slow.
    report.evidence = {section: collect(report) for section, collect in EVIDENCE.items()}
    with transaction.atomic():
        if block:  # First, since a block takes another lock before the pair's.
            blocks.block(reporter, reported)
        lock_pair(reporter, reported)
        for earlier in Report.objects.filter(**said, created_at__gt=report.created_at - RETRIED_WITHIN):
            if earlier.status == ReportStatus.OPEN and earlier.evidence == report.evidence:
                return earlier
            report.public_id, report.created_at = earlier.public_id, earlier.created_at
        report.save()
        events.publish(Reported(report.pk, reporter, reported, reason))
    return report


def close_report(report_id: int, *, by: User | None, actioned: bool) -> bool:
    """Returns False if another moderator closed it first."""
    status = ReportStatus.ACTIONED if actioned else ReportStatus.DISMISSED
    still_open = Report.objects.filter(pk=report_id, status=ReportStatus.OPEN)
    return bool(still_open.update(status=status, closed_by=by, closed_at=timezone.now()))


def drop_old() -> None:
    old = Report.objects.filter(closed_at__lt=timezone.now() - CLOSED_KEPT_FOR)
    while found := list(old.values_list("pk", flat=True)[:200]):
        Report.objects.filter(pk__in=found).delete()
