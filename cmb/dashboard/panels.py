"""Panels are the boxes on the home and health pages. An app registers its own, in its `hooks.py`:

@panels.register("Open raffles", permission="raffles.view_raffle")
def open_raffles() -> Content:
    return Content(columns=["Raffle", "Entries"], rows=[[Link("Spring", url), 1200]], empty="None is open.")
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from django.http import HttpRequest
from django.utils.html import format_html

from cmb.api.errors import OUTAGES
from cmb.hooks import Registry

VIEW_HEALTH = "dashboard.view_health"
MOST_COUNTED = 1000

Page = Literal["home", "health"]


@dataclass(frozen=True)
class Link:
    text: object
    url: str

    def __str__(self) -> str:
        return format_html('<a class="staff-link" href="{}"><bdi>{}</bdi></a>', self.url, self.text)


@dataclass(frozen=True)
class Content:
    """What a panel shows. Text is escaped, integers are grouped by thousands, and None is a dash."""

    facts: Mapping[str, object] = field(default_factory=dict)
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    empty: str = ""
    # Each is a sentence on something that needs attention. The home page repeats them.
    alerts: Sequence[str] = ()
    more_url: str = ""
    # For anything else: a template, which finds `context` as `data`.
    template: str = ""
    context: Mapping[str, Any] = field(default_factory=dict)


class Panel(NamedTuple):
    title: str
    permission: str
    page: Page
    order: int
    wide: bool
    read: Callable[[], Content]


PANELS: Registry[Panel] = Registry("panels")


def register(
    title: str, *, permission: str = VIEW_HEALTH, page: Page = "health", order: int = 100, wide: bool = False
) -> Callable[[Callable[[], Content]], Callable[[], Content]]:
    """The function runs on every view, so it must not scan Redis or count a large table."""
    return lambda read: PANELS.add(title, Panel(title, permission, page, order, wide, read)).read


def counted(rows: int) -> str:
    """For a count that stopped one row past MOST_COUNTED."""
    return f"over {MOST_COUNTED:,}" if rows > MOST_COUNTED else f"{rows:,}"


def duration(span: timedelta) -> str:
    seconds = max(span.total_seconds(), 0)
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def read_panels(request: HttpRequest, page: Page) -> list[tuple[Panel, Content]]:
    """The panels of a page that this user may see. One whose server is down says so, and the others still show."""
    chosen = [one for one in PANELS.values() if one.page == page and request.user.has_perm(one.permission)]
    return [(panel, _read(panel)) for panel in sorted(chosen, key=lambda one: (one.order, one.title))]


def _read(panel: Panel) -> Content:
    try:
        return panel.read()
    except OUTAGES:
        return Content(alerts=["Its server cannot be reached."])
