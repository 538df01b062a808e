"""What a moderator had typed and searched for, kept in their session across a refusal, a Cancel or a decision."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from matching.safety.models import LONGEST_DETAILS

_DRAFT, _LIST = "moderation draft", "moderation list"


def keep(request: HttpRequest, page: str) -> None:
    typed = {name: request.POST.get(name, "")[: 2 * LONGEST_DETAILS] for name in ("action", "message", "note", "days")}
    ticked = {name: request.POST.getlist(name) for name in ("people", "items")}
    request.session[_DRAFT] = typed | ticked | {"page": page.partition("?")[0]}


def take(request: HttpRequest) -> dict[str, Any]:
    """Once, and only on the page where it was typed."""
    return dict(request.session.pop(_DRAFT)) if request.session.get(_DRAFT, {}).get("page") == request.path else {}


def drop(request: HttpRequest) -> None:
    request.session.pop(_DRAFT, None)


def note_list(request: HttpRequest) -> None:
    if request.session.get(_LIST) != request.get_full_path():
        request.session[_LIST] = request.get_full_path()


def last_list(request: HttpRequest) -> str:
    return str(request.session.get(_LIST) or reverse("admin:review"))
