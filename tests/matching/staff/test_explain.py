import random

import pytest
from django.contrib.admin.models import LogEntry

from matching.decisions.models import Decision
from matching.feed.blend import open_model, replace_lists
from matching.feed.deck import Deck
from matching.feed.seen import SeenFilter
from matching.people.geo import GeoIndex
from matching.people.models import Block, Profile
from matching.people.preferences import GENDERS
from matching.staff import blending, explain
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")


def explained(viewer, candidate):
    return explain.explain_pair(*(Profile.objects.get(pk=one.pk) for one in (viewer, candidate)))


def obstacles(viewer, candidate):
    return [check.obstacle for check in explained(viewer, candidate).obstacles]


@pytest.mark.thorough
def test_the_answer_for_every_pair_agrees_with_the_real_feed():
    chance = random.Random(5)
    people = [
        person(
            chance.choice(list(GENDERS)),
            chance.sample(list(GENDERS), chance.choice([2, 3, 3])),
            age=chance.randint(25, 40),
            km_north=chance.uniform(0, 40),
            max_age=chance.randint(35, 50),
            max_distance_km=chance.randint(20, 60),
            status=chance.choice(["active"] * 7 + ["paused"]),
        )
        for _ in range(14)
    ]
    for _ in range(8):
        one, other, third = chance.sample(people, 3)
        Block.objects.get_or_create(blocker_id=one.pk, blocked_id=other.pk)
        one.see([third.id])
    shown = 0
    for viewer in people:
        feed = viewer.feed()
        shown += len(feed)
        for candidate in people:
            pair = explained(viewer, candidate)
            assert pair.position == (feed.index(candidate.id) + 1 if candidate.id in feed else None)
            assert bool(pair.obstacles) == (candidate.id not in feed)
    assert shown > 20


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        ({"seeks": ["man"]}, "the candidate does not seek the viewer's gender"),
        ({"min_age": 31}, "the viewer is not in the candidate's age range"),
        ({"km_north": 20, "max_distance_km": 10}, "the viewer is not within the candidate's distance"),
        ({"status": "banned"}, "the candidate is not active"),
    ],
)
def test_the_exact_reason_is_given(candidate, reason):
    assert obstacles(person(), person(**candidate)) == [reason]


def test_an_admirer_is_judged_by_the_distance_at_the_like():
    viewer, admirer = crowd(2)
    admirer.like(viewer)
    admirer.change(latitude=10, longitude=10)
    assert (obstacles(viewer, admirer), explained(viewer, admirer).position) == ([], 1)


def test_a_block_is_told_from_its_reverse():
    one, other = crowd(2)
    one.block(other)
    assert obstacles(one, other) == ["the viewer has blocked the candidate"]
    assert obstacles(other, one) == ["the candidate has blocked the viewer"]


def test_a_like_is_told_from_a_match():
    one, other = crowd(2)
    one.like(other)
    assert obstacles(one, other) == ["the viewer has already liked the candidate"]
    other.like(one)
    assert obstacles(one, other) == ["they are a match"]


def test_a_spent_allowance_is_a_reason():
    viewer, seen, other = crowd(3)
    blending.change_settings(daily_cards=1)
    viewer.see([seen.id])
    assert obstacles(viewer, other) == ["the viewer has no cards left today"]


def test_faults_of_the_indexes_are_named(redis):
    viewer, filtered, unindexed = crowd(3)
    SeenFilter(redis, viewer.pk).replace([filtered.pk])
    GeoIndex(redis).remove([unindexed.pk])
    assert obstacles(viewer, filtered) == ["the seen filter does not let the candidate through"]
    assert obstacles(viewer, unindexed) == ["the geo index is not up to date on the candidate"]


def test_someone_far_down_the_feed_is_not_called_hidden(monkeypatch):
    monkeypatch.setattr(explain, "DEEPEST_SEARCH", 2)
    viewer, *_ = crowd(3)
    pair = explained(viewer, person(km_north=20))
    assert (pair.obstacles, pair.position) == ([], None)


def test_a_feed_is_explained_without_a_trace(analyst, redis):
    viewer, seen, listed, near = crowd(4)
    person(seeks=["man"])
    viewer.see([seen.id])
    replace_lists(open_model("als").pk, [(viewer.pk, [seen.pk, listed.pk])])
    feed = analyst.get("/admin/explain/", {"viewer": viewer.id}).context["feed"]
    assert [(card.profile.pk, card.source, [rank for rank, _ in card.ranks]) for card in feed.cards] == [
        (listed.pk, "als", [2]),
        (near.pk, "Nearby", [None]),
    ]
    assert feed.stages["als"] == [2, None, 1, 1, 1, 1]
    assert feed.stages["Nearby"] == [5, 3, 2, 1, 1, 1]
    assert Decision.objects.count() == 1
    assert not redis.exists(*Deck(redis, viewer.pk).keys)
    assert viewer.feed() == [listed.id, near.id]
    assert LogEntry.objects.get().object_repr == viewer.id


def test_only_those_who_may_see_members_get_their_names(analyst, moderator):
    person(email="viewer@example.com")
    person(name="Zinaida")
    page = "/admin/explain/?viewer=+Viewer@Example.com"
    assert "Zinaida" not in analyst.get(page).text
    assert "Zinaida" in moderator.get(page).text


@pytest.mark.parametrize(("text", "error"), [("nobody", "No member has"), ("a\0", "Null characters"), ("", "required")])
def test_a_bad_member_gets_a_message(analyst, text, error):
    assert error in analyst.get("/admin/explain/", {"viewer": text}).text
