import numpy as np
import pytest

from cmb.redis.shards import TAGS
from matching.people import grid, indexing
from matching.people.geo import RECORD, GeoIndex


def people_at(latitudes, longitudes, gender=1):
    people = np.zeros(len(latitudes), RECORD)
    people["id"], people["gender"] = np.arange(1, len(people) + 1), gender
    people["prominent"] = people["id"] % 2
    people["cell"] = grid.cell_at(latitudes, longitudes)
    return people


def haversine(cell, cells):
    (a, b), (c, d) = np.radians(grid.centre_of(cell)), np.radians(grid.centre_of(cells))
    return (
        2 * 6371.0088 * np.arcsin(np.sqrt(np.sin((c - a) / 2) ** 2 + np.cos(a) * np.cos(c) * np.sin((d - b) / 2) ** 2))
    )


def found(index, cell, radius, genders=7):
    return [one for people, _ in index.nearest(cell, radius, genders) for one in people["id"].tolist()]


@pytest.mark.parametrize(
    "centre", [(40.7, -74), (0, 180), (-17, -179.99), (69.6, 179.9), (79, 15), (85.1, 0), (-90, 0)]
)
@pytest.mark.parametrize("radius", [3, 45, 400, 1050, 6000])
def test_search_equals_brute_force(redis, centre, radius):
    random = np.random.default_rng(radius)
    degrees = radius / 111 * 1.2
    latitudes = np.clip(centre[0] + random.uniform(-degrees, degrees, 600), -90, 90)
    spread = np.minimum(180, degrees / np.cos(np.radians(latitudes)))
    people = people_at(
        latitudes, (centre[1] + random.uniform(-spread, spread) + 180) % 360 - 180, random.choice([1, 2, 4], 600)
    )
    index, cell = GeoIndex(redis), int(grid.cell_at(*centre))
    index.put(people)
    distances = haversine(cell, people["cell"])
    result = found(index, cell, radius, genders=5)
    assert sorted(result) == people["id"][(distances <= radius) & (people["gender"] != 2)].tolist() != []
    assert (np.diff(distances[np.array(result) - 1]) >= -1e-6).all()


def test_moves_and_removals_leave_nothing_behind(redis):
    index, cell = GeoIndex(redis), int(grid.cell_at(10, 10))
    index.put(people_at([10, 10, 10], [10, 10, 10]))
    index.put(people_at([10.1, 10], [10, 10], gender=[1, 2]))
    assert found(index, cell, 50, genders=1) == [3, 1]
    assert index.traits_of([2, 9])["gender"].tolist() == [2]
    index.remove([1, 2, 3, 4])
    assert {key.split(b":", 1)[1] for key in redis.keys("*")} == {b"log:ids", b"log:position"}


def test_write_that_loses_a_race_is_tried_again(redis, monkeypatch):
    index, rival = GeoIndex(redis), GeoIndex(redis)
    read = index._held

    def read_then_lose(ids):
        held = read(ids)
        monkeypatch.undo()
        elsewhere = people_at([10], [10])
        elsewhere["cell"] += len(TAGS)  # In the same shard.
        rival.put(elsewhere)
        return held

    monkeypatch.setattr(index, "_held", read_then_lose)
    index.put(people_at([10], [10]))
    assert found(index, int(grid.cell_at(10, 10)), 1) == found(index, int(grid.cell_at(10, 10)), 100) == [1]


def test_a_stale_write_that_lands_last_is_put_right(redis, monkeypatch):
    stale, newer = people_at([10], [10]), people_at([10.2], [10])
    reads, held = iter([stale, newer, newer]), GeoIndex._held

    def read_then_lose(index, asked):
        before = held(index, asked)
        monkeypatch.setattr(GeoIndex, "_held", held)
        index.put(newer)
        return before

    monkeypatch.setattr(GeoIndex, "_held", read_then_lose)
    monkeypatch.setattr(indexing, "active_records", lambda _: next(reads))
    indexing.reindex(redis, [1])
    assert found(GeoIndex(redis), int(newer["cell"][0]), 1) == found(GeoIndex(redis), int(stale["cell"][0]), 100) == [1]


def test_snapping_moves_under_a_kilometre_and_only_once():
    random = np.random.default_rng(0)
    latitudes = np.concatenate([random.uniform(-90, 90, 20_000), [90, -90, 0, 0]])
    longitudes = np.concatenate([random.uniform(-180, 180, 20_000), [33, 33, 180, -180]])
    cells = grid.cell_at(latitudes, longitudes)
    snapped_latitudes, snapped_longitudes = grid.centre_of(cells)
    assert (grid.cell_at(snapped_latitudes, snapped_longitudes) == cells).all()
    east = ((longitudes - snapped_longitudes + 180) % 360 - 180) * np.cos(np.radians(latitudes))
    assert np.hypot(latitudes - snapped_latitudes, east).max() * 111.2 < 1
    assert cells[-1] == cells[-2]
