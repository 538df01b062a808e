"""Where active people are, and where their feeds ran dry, in squares of three sizes."""

from collections import Counter, defaultdict
from typing import Any

from django.db import transaction
from django.db.models import Count, OuterRef, Subquery

from matching.people.models import Profile, Status
from matching.people.preferences import GENDER_NAMES
from matching.staff import atlas
from matching.staff.models import Area, EmptyFeed

# In hundredths of a degree: about 550, 55 and 5.5 km from south to north.
SIZES = (500, 50, 5)
# A view is this many squares wide, which is twice the square that it zooms in on.
VIEW_SQUARES = 20
_COUNTS = ("people", "woman", "man", "nonbinary", "seen_everyone", "nobody_nearby")

Square = tuple[int, int, int]
# The row and column of a smallest square, and a country.
Spot = tuple[int, int, str]


def count_places() -> dict[str, Any]:
    """Replace the areas. Returns the totals, and the closest view that has everyone in it."""
    last_reason = EmptyFeed.objects.filter(profile=OuterRef("pk")).order_by("-date").values("reason")[:1]
    groups = (
        Profile.objects.filter(status=Status.ACTIVE)
        .annotate(reason=Subquery(last_reason))
        .values_list("latitude", "longitude", "gender", "reason", "country")
        .annotate(count=Count("pk"))
    )
    counts: dict[Square, Counter[str]] = defaultdict(Counter)
    spots: dict[Square, Counter[Spot]] = defaultdict(Counter)
    for latitude, longitude, gender, reason, country, count in groups.iterator():
        north, east = round(latitude * 100), round(longitude * 100)
        for size in SIZES:
            square = size, north // size * size, east // size * size
            for name in ("people", GENDER_NAMES[gender], reason):
                counts[square][name] += count
            spots[square][north // SIZES[-1], east // SIZES[-1], country] += count
    areas = [
        Area(
            **dict(zip(("size", "south", "west"), square, strict=True)),
            **{name: found[name] for name in _COUNTS},
            label=_label(square[0], *spots[square].most_common(1)[0][0]),
        )
        for square, found in counts.items()
    ]
    with transaction.atomic():
        Area.objects.all().delete()
        Area.objects.bulk_create(areas)
    largest = [area for area in areas if area.size == SIZES[0]]
    return {"view": _closest_view(areas), **{name: sum(getattr(one, name) for one in largest) for name in _COUNTS}}


def areas_in_view(size: int, north: int, east: int) -> list[Area]:
    """Around a point in hundredths of a degree, fullest first. The largest squares always show the whole world."""
    areas = Area.objects.filter(size=size).order_by("-people", "pk")
    if size != SIZES[0]:
        half = size * VIEW_SQUARES // 2
        areas = areas.filter(south__range=(north - half, north + half), west__range=(east - half, east + half))
    return list(areas)


def _label(size: int, row: int, column: int, country: str) -> str:
    """An area is named after its fullest spot, since its centre may be empty land or sea."""
    latitude, longitude = ((one + 0.5) * SIZES[-1] / 100 for one in (row, column))
    return (atlas.name_of(latitude, longitude, blur_km=min(size, 20)) or country)[:80]


def _closest_view(areas: list[Area]) -> Square:
    for size in reversed(SIZES[1:]):
        souths, wests = ([getattr(one, side) for one in areas if one.size == size] for side in ("south", "west"))
        if souths and max(max(souths) - min(souths), max(wests) - min(wests)) < size * VIEW_SQUARES:
            return size, (min(souths) + max(souths)) // 2, (min(wests) + max(wests)) // 2
    return SIZES[0], 0, 0
