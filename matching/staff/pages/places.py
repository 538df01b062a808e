import math
import re
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from cmb.dashboard.pages import page, show
from cmb.dashboard.panels import Link
from matching.staff import atlas
from matching.staff.figures.places import SIZES, areas_in_view
from matching.staff.figures.rollup import snapshot
from matching.staff.models import VIEW_FIGURES, Area

LISTED = 10
MOST_TOWNS = 60
MARGIN_SQUARES = 4  # As in charts.js.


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
        backdrop=_backdrop(areas) if areas and atlas.is_installed() else None,
        fullest_columns=["Mostly around", "Centre", "People", "Women", "Men", "Nonbinary"],
        fullest=[[_name(one), str(one), one.people, one.woman, one.man, one.nonbinary] for one in areas[:LISTED]],
        driest_columns=["Mostly around", "Centre", "Ran dry", "Share", "Seen everyone", "Nobody nearby"],
        driest=[
            [_name(one), str(one), one.dry, f"{one.dry / one.people:.0%}", one.seen_everyone, one.nobody_nearby]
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
    name = area.label or "Unnamed"
    return Link(name, _closer(area)) if _closer(area) else name


def _backdrop(areas: list[Area]) -> dict[str, Any]:
    """Enough of the world to fill the map, on a tall screen or a wide one."""
    norths, easts = zip(*(area.centre for area in areas), strict=True)
    north, east = (max(norths) + min(norths)) / 2, (max(easts) + min(easts)) / 2
    squeeze = max(0.2, math.cos(math.radians(north)))
    span = max(max(norths) - min(norths), (max(easts) - min(easts)) * squeeze) + MARGIN_SQUARES * areas[0].size / 100

    def box(wide: float, tall: float) -> atlas.Box:
        return atlas.Box(
            east - wide * span / squeeze, north - tall * span, east + wide * span / squeeze, north + tall * span
        )

    return {**atlas.outlines(box(3, 1), span / 600), "towns": atlas.towns_in(box(1.2, 0.6), MOST_TOWNS)}


def _bubble(area: Area) -> dict[str, Any]:
    north, east = area.centre
    details = {"people": area.people, "dry": area.dry, "degrees": area.size / 100, "closer": _closer(area)}
    return {"x": east, "y": north, "name": area.label or str(area), **details}
