"""The columns of Profile that follow from its others, computed for one person or for a whole file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matching.people import grid

SOURCES = ("latitude", "longitude", "birth_date", "max_distance_km", "gender", "seeks", "min_age", "max_age")


def derive(columns: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
    """From the SOURCES, as numbers or equally long arrays. Latitude and longitude come back snapped."""
    cell = grid.cell_at(columns["latitude"], columns["longitude"])
    latitude, longitude = grid.centre_of(cell)
    x, y, z = grid.point_of(cell)
    day = np.asarray(columns["birth_date"], dtype="datetime64[D]")
    month = day.astype("datetime64[M]")
    year, month_of_year = np.divmod(month.astype(np.int64), 12)
    born = (year + 1970) * 10_000 + (month_of_year + 1) * 100 + (day - month).astype(np.int64) + 1
    fingerprint = cell
    for part in (born, *(columns[name] for name in SOURCES[3:])):
        fingerprint = (fingerprint * 1_000_003 + np.asarray(part, dtype=np.int64)) % (2**31 - 1)
    return {
        "latitude": latitude,
        "longitude": longitude,
        "cell": cell,
        "x": x,
        "y": y,
        "z": z,
        "reach": grid.gap_of_km(np.asarray(columns["max_distance_km"], dtype=np.float64)),
        "born": born,
        "fingerprint": fingerprint,
    }
