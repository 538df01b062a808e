"""Matches and admirers are as far away as they were at the like, wherever either has gone since."""

from importlib import import_module

import pytest
from django.core.management import call_command
from django.db import connection

from matching.decisions.models import Decision
from matching.people.services import update_profile
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


def move(member, km_north):
    update_profile(member.pk, latitude=40.7 + km_north / 111.195)


def distances_of_match(viewer, other):
    (match,) = viewer.get("matches/")["results"]
    (change,) = [one for one in viewer.get("changes/")["results"] if one["type"] == "match"]
    matches = [match, change["match"], viewer.get(f"matches/{match['id']}/"), viewer.like(other)]
    return {card["distance_km"] for card in [viewer.get(f"profiles/{other.id}/"), *(m["profile"] for m in matches)]}


def distances_of_admirer(viewer, other):
    cards = [viewer.get(f"profiles/{other.id}/"), *viewer.get("likes/")["results"], *viewer.get("feed/")["results"]]
    return [card["distance_km"] for card in cards]


def test_an_admirer_and_then_a_match_keep_the_distance_of_the_first_like():
    ann, max_ = person(km_north=6), person()
    ann.see([max_.id])
    ann.like(max_)
    move(ann, 334)
    move(max_, -20)
    assert distances_of_admirer(max_, ann) == [6, 6, 6]
    max_.decide(ann, "pass")
    assert max_.post("decisions/undo/", {}).json()["profile"]["distance_km"] == 6
    assert max_.like(ann)["profile"]["distance_km"] == 6
    move(ann, 33)
    assert distances_of_match(max_, ann) == distances_of_match(ann, max_) == {6}


@pytest.mark.parametrize("now_at", [1, 30, 334])
def test_the_radius_at_which_an_admirer_enters_the_feed_does_not_follow_her(now_at):
    ann, max_ = person(km_north=10), person()
    ann.like(max_)
    move(ann, now_at)
    for radius, expected in ((9, []), (11, [ann.id]), (500, [ann.id])):
        max_.change(max_distance_km=radius)
        assert max_.feed() == expected


def test_a_like_from_before_the_upgrade_stops_following():
    ann, max_ = person(km_north=6), person()
    ann.like(max_)
    Decision.objects.update(gap=None)
    with connection.cursor() as cursor:
        cursor.execute(import_module("matching.decisions.migrations.0002_decision_gap").FIX_DISTANCES)
    move(ann, 33)
    assert distances_of_admirer(max_, ann) == [6, 6, 6]


def test_loaded_likes_and_matches_keep_the_distance_at_the_load(tmp_path):
    max_, ann = person(external_id="max"), person(external_id="ann", km_north=6)
    bea = person(external_id="bea", km_north=10)
    ann.see([max_.id])
    (tmp_path / "likes.csv").write_text("profile_id,candidate_id,decision\nann,max,like\nann,bea,pass\n")
    (tmp_path / "matches.csv").write_text("profile_id,other_id\nmax,bea\n")
    call_command("load_decisions", tmp_path / "likes.csv")
    call_command("load_matches", tmp_path / "matches.csv")
    move(ann, 33)
    move(bea, 334)
    assert distances_of_admirer(max_, ann) == [6, 6, 6]
    assert distances_of_match(max_, bea) == distances_of_match(bea, max_) == {10}
