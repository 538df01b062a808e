import re
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from cmb.dashboard.pages import page, show
from cmb.dashboard.panels import Link
from matching.staff.figures.places import SIZES, areas_in_view
from matching.staff.figures.rollup import snapshot
from matching.staff.models import VIEW_FIGURES, Area

LISTED = 10


@page("places/", "places", VIEW_FIGURES)
def places(request: HttpRequest) -> HttpResponse:
    totals = snapshot("places")
    size, north, east = _view(request.GET["view"]) if "view" in request.GET else totals.data.get("view", (500, 0, 0))
    areas = areas_in_view(size, north, east)
    driest = sorted((area for area in areas if area.dry), key=lambda area: -area.dry)
    return show(
        request,
        "staff/places",
        "Places",
        totals=totals,
        square_km=round(size * 1.11),
        wider=size != SIZES[0] and f"?view={size * 10},{north},{east}",
        bubbles=[_bubble(area) for area in areas],
        fullest_columns=["Area", "Mostly", "People", "Women", "Men", "Nonbinary"],
        fullest=[[_name(one), one.label, one.people, one.woman, one.man, one.nonbinary] for one in areas[:LISTED]],
        driest_columns=["Area", "Mostly", "Ran dry", "Share", "Seen everyone", "Nobody nearby"],
        driest=[
            [_name(one), one.label, one.dry, f"{one.dry / one.people:.0%}", one.seen_everyone, one.nobody_nearby]
            for one in driest[:LISTED]
        ],
    )


def _view(text: str) -> tuple[int, int, int]:
    found = re.fullmatch(r"([0-9]{1,3}),(-?[0-9]{1,5}),(-?[0-9]{1,5})", text)
    if not found or int(found[1]) not in SIZES:
        raise Http404("There is no such view.")
    return int(found[1]), int(found[2]), int(found[3])


def _closer(area: Area) -> str:
    middle = area.size // 2
    return "" if area.size == SIZES[-1] else f"?view={area.size // 10},{area.south + middle},{area.west + middle}"


def _name(area: Area) -> object:
    return Link(str(area), _closer(area)) if _closer(area) else str(area)


def _bubble(area: Area) -> dict[str, Any]:
    north, east = area.centre
    details = {"people": area.people, "dry": area.dry, "degrees": area.size / 100, "closer": _closer(area)}
    return {"x": east, "y": north, "name": f"{area} {area.label}", **details}
