import pytest

from matching.staff import atlas
from matching.staff.figures.rollup import roll_up
from matching.staff.models import Area
from tests.people import person

HOUSTON, FARGO = {"latitude": 29.76, "longitude": -95.37}, {"latitude": 46.88, "longitude": -96.79}


@pytest.mark.thorough
@pytest.mark.usefixtures("town")
def test_areas_of_one_time_zone_have_their_own_names(analyst):
    for place in (HOUSTON, FARGO):
        person().change(**place)
    roll_up()
    assert set(Area.objects.values_list("label", flat=True)) == {"Houston, TX, US", "Fargo, ND, US"}
    page = analyst.get("/admin/places/")
    assert all(page.context["backdrop"].values())
    assert "GeoNames" in page.text


@pytest.mark.usefixtures("town")
def test_the_page_works_without_the_extra(analyst, monkeypatch):
    monkeypatch.setattr(atlas, "is_installed", lambda: False)
    person()
    roll_up()
    assert "cmb[maps]" in analyst.get("/admin/places/").text


def test_a_point_far_from_any_town_does_not_take_its_name():
    assert " km from Alice Springs" in atlas.name_of(-24.5, 133.9, blur_km=2)
    assert atlas.name_of(-40, -130, blur_km=2) is None


@pytest.mark.parametrize("box", [atlas.Box(-108, 25, -96, 33), atlas.Box(0, 45, 10, 55), atlas.Box(100, 5, 110, 22)])
def test_coasts_and_borders_are_found_on_both_sides_of_greenwich(box):
    found = atlas.outlines(box, 0.02)
    for kind in ("land", "countries"):
        assert sum(box.west < x < box.east and box.south < y < box.north for line in found[kind] for x, y in line) > 100
