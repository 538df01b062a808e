"""Screening a like's note. The like goes without it, and gets it back on release."""

from matching.screening import checks, holds
from matching.screening.models import HoldKind


def screen(author: int, recipient: int, note: str) -> str:
    """Why it must be held, or nothing."""
    return checks.reasons(checks.TEXT_CHECKS, checks.Text(author, "note", note, recipient)) if note else ""


def hold(author: int, recipient: int, note: str, reason: str) -> None:
    holds.hold(author, HoldKind.NOTE, str(recipient), recipient_id=recipient, text=note, reason=reason)
