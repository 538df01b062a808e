import pytest
from django.db import connection, transaction

from matching.feed import blend, rare_wishes, tightest
from matching.learning.refills import pool_of
from matching.people import geo
from matching.people.attributes import packing
from matching.people.geo import GeoIndex
from matching.people.indexing import active_traits
from matching.people.models import Profile
from matching.staff.explain import explain_pair
from tests.attributes import FILE, define
from tests.people import crowd, person

ENGLISH = {"tongues": {"any_of": ["en"], "unanswered": False}}


@pytest.fixture(autouse=True)
def defined(town):
    define()


@pytest.fixture
def searches(monkeypatch):
    made, outward = [], GeoIndex.outward
    monkeypatch.setattr(GeoIndex, "outward", lambda *args, **kwargs: made.append(1) or outward(*args, **kwargs))
    return made


def speaker(*tongues, **fields):
    return person(attributes={"tongues": list(tongues)}, **fields)


def test_they_are_stored_in_one_form_and_replaced_whole():
    me = person()
    given = {"tongues": {"any_of": ["pt", "en", "pt"]}, "height": {"min": 160.0, "max": None, "unanswered": False}}
    stored = {"tongues": {"any_of": ["en", "pt"], "unanswered": True}, "height": {"min": 160, "unanswered": False}}
    assert me.change(dealbreakers=given)["dealbreakers"] == stored == me.change(bio="Hello")["dealbreakers"]
    assert me.change(dealbreakers=ENGLISH)["dealbreakers"] == ENGLISH
    assert me.change(dealbreakers={})["dealbreakers"] == {}


def test_bad_ones_are_refused_by_name():
    me = person(dealbreakers=ENGLISH)
    for key, wish, words in [
        ("pets", {"any_of": ["cat"]}, "no such attribute"),
        ("motto", {"any_of": ["x"]}, "text cannot"),
        ("faith", ["none"], "Send an object"),
        ("faith", {"min": 1}, "no keys but any_of"),
        ("faith", {"any_of": []}, "at least one"),
        ("faith", {"any_of": [["none"]]}, "at least one"),
        ("faith", {"any_of": ["jedi"]}, "not an option"),
        ("faith", {"any_of": ["none"], "unanswered": "no"}, "true or false"),
        ("height", {}, "min, max or both"),
        ("height", {"min": True}, "whole number"),
        ("height", {"max": 251}, "100 to 250"),
        ("height", {"min": 180, "max": 170}, "above"),
    ]:
        response = me.request("patch", "me/", {"dealbreakers": {key: wish}})
        assert response.status_code == 400
        assert f"dealbreakers.{key}" in response.text
        assert words in response.text
    assert me.get("me/")["dealbreakers"] == ENGLISH


def test_they_hold_both_ways_nearby_on_lists_and_in_pools():
    me, suiting = speaker("pt", dealbreakers=ENGLISH), speaker("en", "pt")
    others = [speaker("pt"), person(), speaker("en", dealbreakers=ENGLISH)]
    assert me.feed() == [suiting.id]
    assert pool_of(active_traits([me.pk])[0]) == [suiting.pk]
    blend.replace_lists(blend.open_model("outside").pk, [(me.pk, [one.pk for one in others])], restart_decks=True)
    assert me.feed() == [suiting.id]
    for other in others:
        assert me.id not in other.feed()
        assert me.decide(other, "like").status_code == 404


def test_a_like_can_be_answered_whatever_they_have_become():
    me, admirer = crowd(2)
    admirer.like(me)
    for one in (me, admirer):
        one.change(dealbreakers=ENGLISH)
    assert me.like(admirer)


@pytest.mark.parametrize("unanswered", [True, False])
def test_a_hidden_answer_is_unanswered_whatever_is_asked(unanswered):
    me, hiding = person(), person(attributes={"faith": "buddhist"})
    for faith in ("none", "buddhist"):
        me.change(dealbreakers={"faith": {"any_of": [faith], "unanswered": unanswered}})
        assert me.feed() == [hiding.id] * unanswered
    hiding.change(hidden_attributes=[])
    assert me.feed() == [hiding.id]


def test_a_new_option_is_not_wished_for_and_a_retired_attribute_stops_counting():
    me = person(dealbreakers=ENGLISH)
    define(FILE.replace("en =", 'de = "German", en ='))
    german, english = speaker("de"), speaker("en")
    assert me.feed() == [english.id]
    define(FILE.replace("en =", 'de = "German", en =').replace("[tongues]", "[tongues]\nretired = true"))
    assert set(me.feed()) == {english.id, german.id}
    assert me.get("me/")["dealbreakers"] == {}


def test_the_repeat_of_an_empty_search_looks_only_at_what_changed(searches):
    me, far, blocked = person(dealbreakers=ENGLISH), speaker("pt", km_north=40), speaker("en")
    me.block(blocked)
    assert me.feed() == []
    assert searches
    searches.clear()
    assert me.feed() == []
    far.change(attributes={"tongues": ["en"]})
    assert me.feed() == [far.id]
    assert me.request("delete", f"blocks/{blocked.id}/").status_code == 204
    newcomer = speaker("en")
    assert set(me.feed()) == {far.id, blocked.id, newcomer.id}
    assert not searches


def test_it_searches_again_when_the_log_is_too_short_or_the_wish_changes(monkeypatch):
    monkeypatch.setattr(geo, "LOG_LENGTH", 2)
    me = person(dealbreakers=ENGLISH)
    assert me.feed() == []
    english, others = speaker("en"), crowd(3)
    assert me.feed() == [english.id]
    me.change(dealbreakers={})
    assert len(me.feed()) == 1 + len(others)


def test_an_empty_reply_names_the_tightest_preference():
    me = person(dealbreakers=ENGLISH | {"height": {"min": 120}})
    for changes, expected in [
        ({}, "dealbreakers.tongues"),
        ({"min_age": 70}, "age"),
        ({"max_distance_km": 2}, "max_distance_km"),
        ({"max_distance_km": 20_040, "min_age": 18, "dealbreakers": {}}, None),
    ]:
        me.change(**changes)
        assert me.get("feed/")["tightest_preference"] == expected


def test_only_the_census_of_a_large_service_informs_it(monkeypatch):
    me = person(dealbreakers=ENGLISH | {"height": {"min": 150, "unanswered": False}})
    crowd(5, attributes={"tongues": ["en"], "height": 140})
    tightest.take_census()
    assert me.get("feed/")["tightest_preference"] == "dealbreakers.tongues"
    monkeypatch.setattr(tightest, "SMALLEST_CENSUS", 5)
    monkeypatch.setattr(tightest, "FEWEST_ANSWERS", 5)
    tightest.take_census()
    assert me.get("feed/")["tightest_preference"] == "dealbreakers.height"


def test_explain_names_each_sides_dealbreaker():
    me = person(attributes={"height": 150}, dealbreakers=ENGLISH | {"height": {"max": 200}})
    other = speaker("pt", dealbreakers={"height": {"min": 160}})
    obstacles = explain_pair(*(Profile.objects.get(pk=one.pk) for one in (me, other))).obstacles
    assert [(check.condition, check.detail.lower()) for check in obstacles] == [
        ("the candidate meets the viewer's dealbreakers", "tongues"),
        ("the viewer meets the candidate's dealbreakers", "height in cm"),
    ]


@pytest.mark.postgres
@pytest.mark.parametrize("most", [1, 3000])
def test_a_rare_wish_goes_to_sql_and_finds_the_same_people(monkeypatch, most):
    answered, find = [], rare_wishes.find_if_rare
    monkeypatch.setattr(rare_wishes, "find_if_rare", lambda *args: answered.append(find(*args)) or answered[-1])
    for name, value in {"SAMPLE": 1, "RARE": 1, "MOST_FOUND": most}.items():
        monkeypatch.setattr(rare_wishes, name, value)
    wide = {"max_distance_km": 200}
    me = speaker("pt", dealbreakers=ENGLISH | {"faith": {"any_of": ["none"]}}, **wide)
    # In three degrees of latitude.
    suiting = [
        speaker("en", "pt", km_north=km, gender=g, **wide) for km, g in [(1, "man"), (50, "woman"), (-99, "man")]
    ]
    speaker("pt"), person(), speaker("en", dealbreakers=ENGLISH), speaker("en", km_north=210, **wide)
    speaker("en", hidden_attributes=["tongues"])
    assert me.feed() == [one.id for one in suiting]
    assert [ids and sorted(ids) for ids in answered] == [None if most == 1 else [one.pk for one in suiting]]
    newcomer = speaker("en", km_north=3)
    assert me.feed() == [one.id for one in (*suiting, newcomer)]


@pytest.mark.postgres
def test_the_search_for_a_rare_wish_can_use_its_index():
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(
            "EXPLAIN SELECT 1 FROM people_profile c WHERE status = 'active' AND packed_options <> ''"
            f" AND {rare_wishes._TERMS_SQL} @@ '1.1.130'"
        )
        assert "Index Cond: (array_to_tsvector" in str(cursor.fetchall())


def test_a_hidden_answer_leaves_no_trace_in_what_searches_read():
    hiding = person(attributes={"faith": "buddhist", "height": 190, "tongues": ["en"]})
    hiding.change(hidden_attributes=["faith", "height", "tongues"])
    assert set(Profile.objects.values_list(*packing.COLUMNS).get(pk=hiding.pk)) == {""}
