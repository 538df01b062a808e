from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from rest_framework.test import APIClient

from cmb.durability import repair
from cmb.redis.client import primaries
from matching.contacts.sets import ContactSets
from matching.decisions.models import Decision, Source
from matching.feed import blend, supply
from matching.feed.deck import Deck
from matching.feed.jobs import deal_ahead, free_model
from matching.feed.models import FeedSettings, Recommender
from matching.feed.retirement import retire
from matching.people.models import Profile
from matching.people.services import update_profile
from tests.people import crowd, ids, person

pytestmark = pytest.mark.usefixtures("town")


def recommend(viewer, people, name="model", weight=1):
    model = blend.open_model(name)
    Recommender.objects.filter(pk=model.pk).update(weight=weight)
    blend.replace_lists(model.pk, [(viewer.pk, [one.pk for one in people])])
    return model


def public(people):
    return [one.id for one in people]


def test_newcomer_gets_nearby_people_nearest_first():
    far, near, middle = person(km_north=30), person(km_north=2), person(km_north=10)
    page = person().get("feed/")
    assert ids(page) == public([near, middle, far])
    assert [card["distance_km"] for card in page["results"]] == [2, 10, 30]
    assert page["next"] is None


def test_card_reveals_nothing_private():
    other = person("man", age=41, name="Bo", bio="Hi", email="bo@example.com")
    (card,) = person().get("feed/")["results"]
    expected = {"id": other.id, "name": "Bo", "age": 41, "gender": "man", "distance_km": 1, "mutual_friends": 0}
    assert card.items() >= expected.items()
    assert not card.keys() & {"latitude", "longitude", "birth_date", "email", "score"}


@pytest.mark.parametrize("mine", [True, False])
@pytest.mark.parametrize("limit", [{"seeks": ["man"]}, {"min_age": 31}, {"max_age": 29}, {"max_distance_km": 9}])
def test_either_side_can_rule_a_pair_out_after_the_deal(mine, limit):
    viewer, other = person(), person(km_north=10)
    recommend(viewer, [other])
    assert viewer.feed() == [other.id]
    (viewer if mine else other).change(**limit)
    assert viewer.feed() == []


def test_age_changes_on_the_birthday():
    with time_machine.travel(f"{timezone.now().year}-12-31 23:59 +0000"):
        viewer, other = person(max_age=30), person(age=30)
        assert viewer.feed() == [other.id]
    with time_machine.travel(f"{timezone.now().year + 1}-01-01 00:00 +0000"):
        assert viewer.feed() == []


def test_recommendations_come_first_in_order_then_nearby():
    viewer, near, *others = person(), person(), *crowd(3, km_north=20)
    recommend(viewer, [others[2], viewer, others[0], others[1]])
    assert viewer.feed() == public([others[2], others[0], others[1], near])


def test_reload_shows_at_once():
    viewer, *others = crowd(4)
    recommend(viewer, others)
    assert viewer.feed() == public(others)
    recommend(viewer, others[::-1])
    assert viewer.feed() == public(others[::-1])


def test_models_share_the_feed_by_weight_whatever_is_stale():
    viewer, heavy, light = person(), crowd(9), crowd(9)
    recommend(viewer, crowd(5, status="paused") + heavy, "heavy", 3)
    recommend(viewer, light, "light", 1)
    page = viewer.feed(12)
    assert [one for one in page if one in public(heavy)] == public(heavy)
    assert [one for one in page if one in public(light)] == public(light[:3])


def test_split_gives_some_members_the_other_blend():
    viewer, first, second = crowd(3)
    recommend(viewer, [first], "a", 1)
    Recommender.objects.update(trial_weight=0)
    recommend(viewer, [second], "b", 0)
    assert viewer.feed(1) == [first.id]
    FeedSettings.objects.create(pk=1, trial_percent=100)
    blend.blend_changed()
    assert viewer.feed(1) == [second.id]


def test_retired_model_leaves_the_feed_and_redis(redis):
    viewer, near, far = person(), person(), person(km_north=20)
    model = recommend(viewer, [far])
    assert viewer.feed(1) == [far.id]
    retire(model)
    assert viewer.feed(1) == [near.id]
    free_model(str(model.pk))
    assert redis.keys("rec:*") == []


def test_reading_removes_nothing_and_reporting_does():
    viewer, *_ = crowd(6)
    first = viewer.feed(3)
    assert viewer.feed(3) == first
    viewer.see(first[:2])
    assert viewer.feed(1) == first[2:]


@pytest.mark.thorough
@pytest.mark.parametrize("reported", [slice(0), slice(None), slice(None, None, 2)])
def test_cursor_neither_repeats_nor_skips_across_deals(monkeypatch, reported):
    monkeypatch.setattr(supply, "DEAL", 7)
    viewer, *others = crowd(26)
    recommend(viewer, others[:12])
    shown, link = [], "feed/?limit=4"
    while link:
        page = viewer.get(link)
        shown += ids(page)
        viewer.see(ids(page)[reported])
        viewer.change(bio=str(len(shown)))
        link = page["next"]
    assert sorted(shown) == sorted(public(others))


def test_cursor_of_a_lost_deck_says_so(redis):
    viewer, *_ = crowd(4)
    link = viewer.get("feed/?limit=1")["next"]
    Deck(redis, viewer.pk).discard()
    response = viewer.request("get", link)
    assert (response.status_code, response.json()["error"]["code"]) == (410, "cursor_expired")


def test_move_is_followed_at_once():
    viewer, south, north = person(), person(), person(km_north=20)
    assert viewer.feed() == public([south, north])
    viewer.change(latitude=north.profile.latitude, longitude=-74)
    assert viewer.feed() == public([north, south])


def test_people_on_one_point_come_in_a_different_order_for_each_viewer():
    one, other = crowd(2, gender="man", seeks=["woman"])
    crowd(12)
    assert one.feed() != other.feed()
    assert sorted(one.feed()) == sorted(other.feed())


def test_empty_feed_says_why():
    viewer = person()
    assert viewer.get("feed/") == {
        "results": [],
        "next": None,
        "empty_reason": "nobody_nearby",
        "tightest_preference": "max_distance_km",
    }
    other = person()
    assert viewer.feed() == [other.id]
    viewer.see([other.id])
    assert viewer.get("feed/")["empty_reason"] == "seen_everyone"
    viewer.change(paused=True)
    assert viewer.get("feed/")["empty_reason"] == "paused"


def test_admirer_comes_early_in_a_deck_already_dealt():
    viewer, *_ = crowd(10)
    admirer = person(km_north=30)
    link = viewer.get("feed/?limit=2")["next"]
    admirer.like(viewer)
    assert ids(viewer.get(link))[0] == admirer.id


def test_decisions_record_what_proposed_the_card():
    viewer, liked, seen_first, nearby = crowd(4)
    model = recommend(viewer, [liked, seen_first])
    viewer.feed()
    viewer.see([seen_first.id])
    for other in (liked, seen_first, nearby):
        viewer.like(other)
    sources = dict(Decision.objects.values_list("candidate", "source"))
    assert sources == {liked.pk: model.pk, seen_first.pk: model.pk, nearby.pk: Source.NEARBY}


def test_ready_deck_costs_one_statement_and_one_redis_call(redis, django_assert_num_queries):
    viewer, *_ = crowd(35)
    viewer.feed(2)
    redis.config_resetstat()
    with django_assert_num_queries(1):
        viewer.feed(2)
    scripts = [node.info("commandstats").get("cmdstat_evalsha") for node in primaries(redis).values()]
    assert [one["calls"] for one in scripts if one] == [1]


def test_low_deck_asks_a_worker_once(monkeypatch, redis):
    monkeypatch.setattr(supply, "DEAL", 5)
    asked = []
    monkeypatch.setattr(deal_ahead, "enqueue", asked.append)
    viewer, *_ = crowd(13)
    viewer.feed(2)
    viewer.feed(2)
    assert asked == [str(viewer.pk)]
    deal_ahead(asked[0])
    assert len(Deck(redis, viewer.pk).contents()[2]) == 10


def test_without_redis_the_feed_is_503_and_writes_succeed(redis_down):
    viewer, seen, liked, blocked, left = crowd(5)
    viewer.feed()
    with redis_down():
        response = viewer.request("get", "feed/")
        viewer.see([seen.id])
        viewer.like(liked)
        assert liked.like(viewer)
        viewer.block(blocked)
        newcomer = person()
    assert (response.status_code, response["Retry-After"]) == (503, "1")
    assert viewer.feed() == public([left, newcomer])


def test_emptied_redis_is_a_503_until_it_is_rebuilt(redis):
    viewer, seen, unseen = crowd(3)
    viewer.see([seen.id])
    redis.flushall()
    response = viewer.request("get", "feed/")
    assert (response.status_code, response.json()["error"]["code"]) == (503, "rebuilding")
    repair.rebuild_indexes()
    assert viewer.feed() == [unseen.id]


def test_stale_index_never_shows_the_wrong_person():
    viewer, banned = crowd(2)
    Profile.objects.filter(pk=banned.pk).update(status="banned")
    assert viewer.feed() == []


def test_card_allowance_holds_for_cursors_and_renews_at_local_noon():
    FeedSettings.objects.create(pk=1, daily_cards=3)
    with time_machine.travel("2030-05-01 02:00 +0000", tick=False) as clock:
        viewer, _ = person(timezone="Asia/Tokyo"), crowd(8)
        first = viewer.get("feed/?limit=2")
        second = viewer.get(first["next"])
        assert (len(second["results"]), second["next"]) == (1, None)
        viewer.see(ids(first) + ids(second))
        assert viewer.get("feed/")["empty_reason"] == "allowance_spent"
        clock.shift(timedelta(hours=1))
        assert len(viewer.feed()) == 3


def test_like_allowance_spares_repeats_passes_and_answers():
    FeedSettings.objects.create(pk=1, daily_likes=1)
    viewer, first, second, admirer = crowd(4)
    admirer.like(viewer)
    viewer.like(first)
    viewer.like(first)
    refused = viewer.decide(second, "like")
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "likes_spent")
    assert viewer.decide(second, "pass").status_code == 200
    assert viewer.like(admirer)


def test_a_refused_like_leaves_its_card_on_top():
    FeedSettings.objects.create(pk=1, daily_likes=1)
    viewer, first, second, third = crowd(4)
    model = recommend(viewer, [first, second, third])
    viewer.feed()
    viewer.like(first)
    assert viewer.decide(second, "like").status_code == 429
    assert viewer.feed(2) == public([second, third])
    viewer.decide(second, "pass")
    assert Decision.objects.get(candidate=second.pk).source == model.pk


def test_more_mutual_friends_than_a_deck_can_note_are_shown_exactly(redis):
    viewer, other = crowd(2)
    ContactSets(redis).replace([(viewer.pk, range(400)), (other.pk, range(300))])
    assert viewer.get("feed/")["results"][0]["mutual_friends"] == 300


@pytest.mark.parametrize(
    ("query", "field"), [("limit=0", "limit"), ("limit=101", "limit"), ("limit=²", "limit"), ("cursor=x", "cursor")]
)
def test_bad_parameter_is_named(query, field):
    response = person().request("get", f"feed/?{query}")
    assert (response.status_code, list(response.json()["error"]["fields"])) == (400, [field])


def test_only_a_valid_token_reads_a_feed(redis_down):
    viewer, other, banned = crowd(3)
    viewer.feed()
    update_profile(banned.pk, status="banned")
    renamed = f"{other.token[:48]}{viewer.pk ^ int(other.token[:8], 16):08x}"
    for header in (
        "",
        "Bearer",
        "Bearer nonsense",
        f"Bearer {renamed}",
        f"Bearer {'f' * 8}{'0' * 48}",
        f"Bearer {banned.token}",
    ):
        stranger = APIClient(headers={"Authorization": header})
        assert stranger.get("/api/v1/feed/").status_code == 401
        assert stranger.get("/api/v1/me/").status_code == 401
        with redis_down():
            assert stranger.get("/api/v1/feed/").status_code == 401
