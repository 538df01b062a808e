from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from matching.feed import blend
from matching.feed.models import FeedSettings
from matching.people.models import Plan
from matching.people.plans import memberships
from tests.api.worlds import branch
from tests.people import crowd, ids, person

pytestmark = pytest.mark.usefixtures("town")


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel("2030-05-01 16:30 +0000") as clock:
        yield clock


def give(member, plan, until=None):
    assert memberships.set_plan(member.pk, plan.key, until=until, as_of=timezone.now())


def test_with_no_plans_nothing_is_limited():
    viewer, admirer = crowd(2)
    admirer.like(viewer)
    me, likes = viewer.get("me/"), viewer.get("likes/")
    assert (me["plan"], me["allowance"]) == (None, {"cards_left": None, "likes_left": None, "renews_at": None})
    assert (ids(likes), likes["count"], likes["withheld"]) == ([admirer.id], 1, False)


def test_the_count_is_of_all_pages():
    viewer, *admirers = crowd(4)
    for admirer in admirers:
        admirer.like(viewer)
    first = viewer.get("likes/?limit=2")
    assert first["count"] == viewer.get(first["next"])["count"] == 3


def test_a_plan_holds_until_its_end_and_then_the_default_does(free, plus, clock):
    viewer, first, second, third, fourth = crowd(5)
    viewer.like(first)
    viewer.like(second)
    assert viewer.decide(third, "like").status_code == 429
    assert viewer.get("me/")["allowance"] == {"cards_left": 48, "likes_left": 0, "renews_at": "2030-05-02T12:00:00Z"}
    give(viewer, plus, timezone.now().replace(hour=18, minute=0, second=0, microsecond=0))
    viewer.like(third)
    assert viewer.get("me/")["plan"] == {
        "key": "plus",
        "name": "Plus",
        "until": "2030-05-01T18:00:00Z",
        "daily_cards": None,
        "daily_likes": None,
        "sees_likes": True,
        "undo": True,
        "dealbreakers": None,
    }
    clock.shift(timedelta(hours=2))
    plan = viewer.get("me/")["plan"]
    assert (plan["key"], plan["until"], plan["dealbreakers"]) == ("free", None, [])
    assert viewer.decide(fourth, "like").status_code == 429


def test_feed_settings_limit_only_those_with_no_plan(plus):
    FeedSettings.objects.create(pk=1, daily_cards=1)
    plain, paying, _, _ = crowd(4)
    give(paying, plus)
    assert (len(plain.feed()), len(paying.feed())) == (1, 3)
    plus.daily_cards = 2
    plus.save()
    assert len(paying.feed()) == 2


def test_answering_a_known_like_spends_none():
    FeedSettings.objects.create(pk=1, daily_likes=1)
    viewer, admirer, other = crowd(3)
    admirer.like(viewer)
    assert viewer.like(admirer)
    assert (viewer.get("me/")["allowance"]["likes_left"], admirer.get("me/")["allowance"]["likes_left"]) == (1, 0)
    viewer.like(other)


def test_undo_needs_a_plan_with_it(free, plus):
    viewer, other = crowd(2)
    viewer.decide(other, "pass")
    refused = viewer.post("decisions/undo/", {})
    assert (refused.status_code, refused.json()["error"]["code"]) == (403, "not_in_plan")
    give(viewer, plus)
    assert viewer.post("decisions/undo/", {}).json()["profile"]["id"] == other.id


def test_admirers_are_shown_just_while_the_plan_lasts(free, plus, clock):
    viewer, near, admirer = person(), person(km_north=2), person(km_north=9)
    admirer.like(viewer, note="Hello")
    assert viewer.get("likes/") == {"results": [], "next": None, "count": 1, "withheld": True}
    assert viewer.feed() == [near.id, admirer.id]
    give(viewer, plus, timezone.now() + timedelta(hours=1))
    assert viewer.get("likes/")["results"][0]["note"] == "Hello"
    assert viewer.feed() == [admirer.id, near.id]
    clock.shift(timedelta(hours=2))
    assert viewer.get("likes/")["withheld"]
    assert viewer.feed() == [near.id, admirer.id]


def test_a_withheld_like_still_makes_a_match_at_the_first_distance(free):
    viewer, admirer = person(), person(km_north=9)
    admirer.like(viewer)
    before = viewer.get(f"profiles/{admirer.id}/")["distance_km"]
    viewer.change(latitude=40.6, longitude=-74.0)
    assert viewer.like(admirer)["profile"]["distance_km"] == before
    assert admirer.get(f"profiles/{viewer.id}/")["distance_km"] == before


def shape(reply):
    """Without what differs from one request to the next."""
    if isinstance(reply, dict):
        return {key: shape(value) for key, value in reply.items() if key not in {"at", "created_at", "last_used"}}
    return [shape(one) for one in reply] if isinstance(reply, list) else reply


@pytest.mark.thorough
@pytest.mark.parametrize("with_model", [False, True])
def test_no_reply_depends_on_which_person_likes_me(free, redis, with_model):
    viewer, others = person(), [person(km_north=3 * n, age=30 + n) for n in range(1, 7)]
    suspects = others[2:4]

    def visit():
        def ask(method, path, body=None):
            response = viewer.request(method, path, body)
            return path, response.status_code, shape(response.json())

        def look():
            yield ask("get", "feed/?limit=100")
            yield ask("get", "likes/")
            yield from (ask("get", f"profiles/{one.id}/") for one in suspects)

        if with_model:
            blend.replace_lists(blend.open_model("model").pk, [(viewer.pk, [one.pk for one in others[::-1]])])
        yield from look()
        viewer.change(latitude=40.6, longitude=-74.0)
        yield from look()
        viewer.like(others[0])
        viewer.like(others[1])
        yield from (viewer.decide(one, "like").status_code for one in suspects)
        viewer.change(max_age=31)
        yield from look()
        yield from (viewer.decide(one, "pass").status_code for one in suspects)
        for path in ("changes/", "notifications/", "unread/", "account/export/"):
            text = viewer.request("get", path).text
            assert [one for one in ("Secret", *(suspect.id for suspect in suspects)) if one in text] == []
        yield from (ask("post", "blocks/", {"profile": one.id}) for one in suspects)

    worlds = []
    for admirer in suspects:
        with branch(redis):
            admirer.like(viewer, note="Secret")
            worlds.append(list(visit()))
    assert worlds[0] == worlds[1]
    assert [one for one in worlds[0] if isinstance(one, int)] == [429, 429, 404, 404]


@pytest.mark.parametrize("steps", ["like block", "like pass", "pass like", "pass like undo", "like pass undo pass"])
def test_neither_a_block_nor_a_pass_finds_out_a_withheld_admirer(free, plus, clock, steps):
    Plan.objects.update(undo=True)
    viewer, admirer = crowd(2)
    start = viewer.get("changes/")["cursor"]
    do = {"like": lambda: admirer.like(viewer), "block": lambda: viewer.block(admirer)}
    do |= {"pass": lambda: viewer.decide(admirer, "pass"), "undo": lambda: viewer.post("decisions/undo/", {})}

    def counts():
        likes = [one for one in viewer.get("changes/?cursor=" + start)["results"] if one["type"] == "like"]
        return viewer.get("likes/")["count"], viewer.get("unread/")["likes"], len(likes)

    liked = False
    for step in steps.split():
        do[step]()
        liked |= step == "like"
        assert counts() == (liked,) * 3
    give(viewer, plus, timezone.now() + timedelta(hours=1))
    assert counts() == (steps.endswith("undo"),) * 3
    assert viewer.request("get", f"profiles/{admirer.id}/").status_code == (200 if steps.endswith("undo") else 404)
    clock.shift(timedelta(days=29))
    assert counts() == (1, 1, 1)
    clock.shift(timedelta(days=2))
    assert counts() == (0, 0, 0)


@pytest.mark.parametrize("saw_likes", [True, False])
def test_a_change_of_plan_does_not_change_what_a_like_cost(free, plus, clock, saw_likes):
    Plan.objects.update(daily_likes=5)
    viewer, admirer = crowd(2)
    admirer.like(viewer)
    give(viewer, plus if saw_likes else free)
    assert viewer.like(admirer)
    clock.shift(timedelta(seconds=1))
    give(viewer, free if saw_likes else plus)
    assert viewer.get("me/")["allowance"]["likes_left"] == (5 if saw_likes else 4)
