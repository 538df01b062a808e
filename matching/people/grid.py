"""The grid of cells, about 1.1 km wide, to which every place is snapped. Functions take numbers or arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_KM = 6371.0088
ROWS_PER_DEGREE = 100
EQUATOR_COLUMNS = 360 * ROWS_PER_DEGREE

Floats = NDArray[np.float64]

# Rows nearer a pole have fewer columns, so that a cell hides a person equally well everywhere.
_ROW_LATITUDES = (np.arange(180 * ROWS_PER_DEGREE + 1) - 90 * ROWS_PER_DEGREE) / ROWS_PER_DEGREE
_ROW_COLUMNS = np.maximum(1, np.rint(EQUATOR_COLUMNS * np.cos(np.radians(_ROW_LATITUDES)))).astype(np.int64)


def cell_at(latitude: ArrayLike, longitude: ArrayLike) -> NDArray[np.int64]:
    row = np.rint((np.asarray(latitude) + 90) * ROWS_PER_DEGREE).astype(np.int64)
    columns = _ROW_COLUMNS[row]
    column = np.rint((np.asarray(longitude) + 180) / 360 * columns).astype(np.int64) % columns
    return np.asarray(row * EQUATOR_COLUMNS + column)


def centre_of(cell: ArrayLike) -> tuple[Floats, Floats]:
    """Latitude and longitude."""
    row, column = np.divmod(np.asarray(cell, dtype=np.int64), EQUATOR_COLUMNS)
    return _ROW_LATITUDES[row], np.round(column * 360 / _ROW_COLUMNS[row] - 180, 5)


def point_of(cell: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """The centre on the unit sphere. Comparing such points needs no trigonometry and has no seam at 180°."""
    latitude, longitude = map(np.radians, centre_of(cell))
    return np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)


def gap_between(cell: ArrayLike, other: ArrayLike) -> Floats:
    """The squared chord between centres, which rises with the distance."""
    return np.asarray(sum((a - b) ** 2 for a, b in zip(point_of(cell), point_of(other), strict=True)))


def gap_of_km(km: Any) -> Any:
    return (2 * np.sin(np.minimum(km / EARTH_RADIUS_KM, math.pi) / 2)) ** 2


def km_of_gap(gap: float) -> float:
    return 2 * EARTH_RADIUS_KM * math.asin(min(1.0, math.sqrt(gap) / 2))
