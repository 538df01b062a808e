"""Screening a like's note. The like goes without it, and gets it back on release."""

from matching.decisions.models import Decision
from matching.screening import checks, holds
from matching.screening.models import Hold, HoldKind


def screen(author: int, recipient: int, note: str) -> str:
    """Why it must be held, or nothing."""
    return checks.reasons(checks.TEXT_CHECKS, checks.Text(author, "note", note, recipient)) if note else ""


def went_missing(author: int, recipient: int) -> bool:
    """Whether their like has no note and none was ever held, as when a request fails between the two."""
    is_bare = Decision.objects.filter(viewer=author, candidate=recipient, note="").exists()
    return is_bare and not Hold.objects.filter(profile=author, kind=HoldKind.NOTE, key=str(recipient)).exists()


def hold(author: int, recipient: int, note: str, reason: str) -> None:
    holds.hold(author, HoldKind.NOTE, str(recipient), recipient_id=recipient, text=note, reason=reason)
