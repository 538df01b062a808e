from datetime import datetime
from typing import Any, NotRequired, TypedDict

from cmb import personal_data
from matching.decisions import webhooks  # noqa: F401
from matching.decisions.matches import end_all_matches
from matching.decisions.models import Decision, Match, MatchSide, Verdict

personal_data.eraser("matches", Match, MatchSide)(end_all_matches)


class ExportedDecision(TypedDict):
    profile: str
    decision: str
    note: str
    at: datetime
    about: NotRequired[str]


@personal_data.exporter("decisions", Decision, shape=list[ExportedDecision])
def export_decisions(member: int) -> list[dict[str, Any]]:
    made = Decision.objects.filter(viewer=member).order_by("at", "pk")
    names = {verdict.value: verdict.name.lower() for verdict in Verdict}
    rows = made.values_list("candidate__public_id", "verdict", "withdrawn", "note", "about", "at")
    return [
        {"profile": public_id, "decision": "withdrawn" if withdrawn else names[verdict], "note": note, "at": at}
        | ({"about": about} if about else {})
        for public_id, verdict, withdrawn, note, about, at in rows
    ]


class ExportedMatch(TypedDict):
    id: str
    profile: str
    created_at: datetime
    ended_at: datetime | None


@personal_data.exporter("matches", Match, MatchSide, shape=list[ExportedMatch])
def export_matches(member: int) -> list[dict[str, Any]]:
    found = [
        dict(zip(("id", "profile", "created_at", "ended_at"), row, strict=True))
        for mine, theirs in (("low", "high"), ("high", "low"))
        for row in Match.objects.filter(**{mine: member}).values_list(
            "public_id", f"{theirs}__public_id", "created_at", "ended_at"
        )
    ]
    return sorted(found, key=lambda match: match["created_at"])


@personal_data.eraser("decisions", Decision)
def erase_decisions(member: int) -> None:
    """Other members keep their own history, less their notes to this person, which may speak of them."""
    own = Decision.objects.filter(viewer=member)
    # A like is either awaiting or answered. Asking in these two ways spares a scan of the whole table.
    for likes in (Decision.objects.filter(awaiting=True), Decision.objects.filter(viewer__in=own.values("candidate"))):
        likes.filter(candidate=member).update(awaiting=False, note="", about="")
    own.delete()
