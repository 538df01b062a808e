"""Reports of a person or a message. Each keeps a copy of what it is about, which neither member can alter."""

import logging
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from cmb.errors import NotFoundError
from cmb.sql import lock_pair
from matching.decisions.models import Decision
from matching.decisions.visibility import require_acquainted
from matching.people import photos
from matching.people.models import Profile
from matching.safety import blocks
from matching.safety.models import Report, ReportStatus

logger = logging.getLogger(__name__)

CLOSED_KEPT_FOR = timedelta(days=365)

# Takes the report before it is saved, and returns values that JSON can hold.
Collector = Callable[[Report], Any]
_collectors: dict[str, Collector] = {}


def evidence(section: str) -> Callable[[Collector], Collector]:
    """Register a function that copies one section of every report's evidence."""
    return lambda function: _collectors.setdefault(section, function)


@evidence("profile")
def _copy_profile(report: Report) -> dict[str, Any]:
    profile = Profile.objects.get(pk=report.reported_id)
    thumbnails = list(filter(None, map(_thumbnail, profile.photo_keys.split())))
    return {"name": profile.name, "bio": profile.bio, "prompts": profile.prompts, "photos": thumbnails}


def _thumbnail(key: str) -> str | None:
    """As a data URL, so that it lasts exactly as long as the report."""
    try:
        with default_storage.open(photos.file_name(key, "small")) as file:
            return f"data:image/jpeg;base64,{b64encode(file.read()).decode()}"
    except Exception as error:  # Each storage has errors of its own, and none may cost a report.
        logger.warning("A report goes without a photo: %s", type(error).__name__)
        return None


@evidence("note")
def _copy_note(report: Report) -> str:
    like = Decision.objects.filter(viewer=report.reported_id, candidate=report.reporter_id)
    return like.values_list("note", flat=True).first() or ""


def file_report(
    reporter: int, reported: int, *, reason: str, details: str = "", message: str = "", block: bool = False
) -> Report:
    """`message` is a public id. A repeat, while the first is open and nothing has changed, returns the first."""
    require_acquainted(reporter, reported)
    said = {"reporter_id": reporter, "reported_id": reported, "reason": reason, "details": details, "message": message}
    report = Report(**said)
    # Before the transaction, since storage may be slow.
    report.evidence = {section: collect(report) for section, collect in _collectors.items()}
    with transaction.atomic():
        lock_pair(reporter, reported)
        if block:
            with suppress(NotFoundError):  # They have deleted their account meanwhile, and the report must stand.
                blocks.block(reporter, reported)
        for earlier in Report.objects.filter(**said):
            if earlier.status == ReportStatus.OPEN and earlier.evidence == report.evidence:
                return earlier
        report.save()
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
