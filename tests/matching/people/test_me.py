import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from matching.people.services import update_profile
from tests.people import crowd, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")

PROMPT = {"question": 'A "perfect" Sunday', "answer": "Crêpes 🥞\n<b>then</b> a film \\"}


def test_what_i_write_is_on_my_card_and_what_is_private_is_not():
    me, viewer = person(email="me@example.com"), person()
    changes = {"bio": "Hello", "prompts": [PROMPT], "timezone": "Europe/Paris", "country": "FR", "max_age": 44}
    assert changes.items() <= me.change(**changes).items()
    [card] = viewer.get("feed/")["results"]
    assert (card["bio"], card["prompts"]) == ("Hello", [PROMPT])
    assert set(card) == {
        "id",
        "name",
        "age",
        "gender",
        "distance_km",
        "bio",
        "prompts",
        "attributes",
        "photos",
        "verified",
        "mutual_friends",
    }
    assert me.change(prompts=[])["prompts"] == []


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"prompts": [PROMPT] * 4}, "prompts"),
        ({"prompts": [{"question": "Why?"}]}, "prompts.0.answer"),
        ({"prompts": [PROMPT | {"answer": "x" * 301}]}, "prompts.0.answer"),
        ({"prompts": [PROMPT | {"answer": "\x00"}]}, "prompts.0.answer"),
        ({"prompts": ["text"]}, "prompts.0"),
        ({"latitude": 10}, "longitude"),
        ({"latitude": 91, "longitude": 0}, "latitude"),
        ({"country": "France"}, "country"),
        ({"country": "UK"}, "country"),
        ({"min_age": 17}, "min_age"),
        ({"min_age": 50, "max_age": 40}, "min_age"),
        ({"birth_date": "1990-05-05"}, "birth_date"),
        ({"email": "new@example.com"}, "email"),
    ],
)
def test_a_bad_change_names_its_field_and_changes_nothing(change, field):
    me = person()
    before = me.get("me/")
    assert list(me.request("patch", "me/", {"bio": "New", **change}).json()["error"]["fields"]) == [field]
    assert me.get("me/") == before


def test_my_own_profile_can_be_sent_back_whole():
    me = person(email="me@example.com")
    before = me.get("me/")
    assert me.change(**before) == before


def test_moves_are_limited_but_staying_put_is_not():
    me = person()
    for step in range(1, 11):
        here = me.change(latitude=step, longitude=0)
    refused = me.request("patch", "me/", {"latitude": 11, "longitude": 0})
    assert (refused.status_code, int(refused["Retry-After"]) > 3000) == (429, True)
    assert me.change(latitude=10.001, longitude=here["longitude"] + 0.001) == here


def test_the_limit_on_moves_holds_through_an_outage_and_a_loss_of_redis(redis, redis_down):
    me = person()

    def moves(latitudes):
        return sum(
            me.request("patch", "me/", {"latitude": one, "longitude": 0}).status_code == 200 for one in latitudes
        )

    assert moves(range(4)) == 4
    with redis_down():
        assert moves(range(4, 20)) == 6
    redis.flushall()
    assert moves([20]) == 0


def test_sending_the_same_place_writes_nothing():
    me = person()
    me.get("me/")
    with CaptureQueriesContext(connection) as queries:
        me.change(latitude=40.7001, longitude=-74.0)
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def opens(viewer, other):
    response = viewer.request("get", f"profiles/{other.id}/")
    if response.status_code == 200:
        return response.json()["id"] == other.id
    assert (response.status_code, response.content) == (404, viewer.request("get", "profiles/0f0f/").content)
    return False


def test_a_match_opens_whatever_the_preferences_until_the_unmatch():
    one, other, match = matched_pair()
    other.change(paused=True, seeks=["man"])
    assert opens(one, other)
    other.request("delete", f"matches/{match}/")
    assert not opens(one, other)


def test_a_liker_opens_until_i_pass_they_block_or_they_are_banned():
    me, passed, blocker, banned = crowd(4)
    for liker in (passed, blocker, banned):
        liker.like(me)
    me.change(seeks=["man"])
    assert all(opens(me, liker) for liker in (passed, blocker, banned))
    me.decide(passed, "pass")
    blocker.block(me)
    update_profile(banned.pk, status="banned")
    assert not any(opens(me, liker) for liker in (passed, blocker, banned))


def test_nobody_opens_beyond_my_feed():
    me = person()
    assert (opens(me, person()), opens(me, person(km_north=500))) == (True, False)
