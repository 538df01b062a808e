import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.db import connection, transaction

from matching.decisions.models import Decision, Match, Verdict
from matching.decisions.services import decide
from matching.people.services import update_profile
from tests.people import crowd, ids, matched_pair, person


def test_mutual_like_makes_one_match_however_often_it_is_sent(town):
    one, other = crowd(2)
    assert one.like(other) is None
    assert ids(other.get("likes/")) == [one.id]
    match = other.like(one)
    assert match["profile"]["id"] == one.id
    assert other.like(one) == match
    assert one.like(other)["id"] == match["id"]
    assert ids(one.get("matches/")) == ids(other.get("matches/")) == [match["id"]]
    assert ids(other.get("likes/")) == ids(one.get("likes/")) == []


@pytest.mark.thorough
def test_likes_at_the_same_instant_make_exactly_one_match(transactional_db):
    pairs = [crowd(2) for _ in range(10)]
    start = threading.Barrier(4)

    def like(one, other):
        start.wait(30)
        try:
            return one.like(other)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        for one, other in pairs:
            answers = list(pool.map(like, [one, other, one, other], [other, one, other, one]))
            assert len({match["id"] for match in answers if match}) == 1
    assert Match.objects.count() == len(pairs)
    assert not Decision.objects.filter(awaiting=True).exists()


@pytest.mark.parametrize("verdict", [Verdict.LIKE, Verdict.PASS])
def test_a_decision_waits_for_a_like_that_is_being_written(transactional_db, verdict):
    one, other = crowd(2)

    def answer():
        try:
            return decide(other.pk, one.pk, verdict)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            decide(one.pk, other.pk, Verdict.LIKE)
            answering = pool.submit(answer)
            assert not wait([answering], timeout=0.3).done
        assert bool(answering.result().match) == (verdict == Verdict.LIKE)
    assert not Decision.objects.filter(awaiting=True).exists()


def test_like_can_be_answered_whatever_preferences_have_become(town):
    one, other = crowd(2)
    one.like(other)
    one.change(seeks=["man"], latitude=-33, longitude=151, paused=True)
    other.change(min_age=60)
    assert ids(other.get("likes/")) == [one.id]
    assert other.like(one)


def test_whoever_may_not_be_seen_is_the_same_404_as_nobody(town):
    viewer, blocker, banned = crowd(3)
    blocker.like(viewer)
    blocker.block(viewer)
    banned.like(viewer)
    update_profile(banned.pk, status="banned")
    far = person(km_north=200)
    viewer.see([far.id])
    nobody = viewer.post("decisions/", {"profile": "0" * 24, "decision": "like"})
    assert nobody.status_code == 404
    for hidden in (viewer, blocker, banned, far, person(status="paused"), person(seeks=["man"])):
        assert viewer.decide(hidden, "like").content == nobody.content
    assert ids(viewer.get("likes/")) == []


def test_decision_stands_against_a_seen_report_and_its_opposite(town):
    one, other = crowd(2)
    one.like(other)
    one.see([other.id])
    refused = one.decide(other, "pass")
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "already_decided")
    assert other.like(one)


def test_like_of_someone_who_passed_awaits_nothing(town):
    one, other = crowd(2)
    other.decide(one, "pass")
    assert one.like(other) is None
    assert ids(other.get("likes/")) == []


@pytest.mark.parametrize("outage", [False, True])
def test_undo_puts_the_last_pass_on_top_and_a_retry_goes_no_further(town, redis, redis_down, outage):
    viewer, first, _, _ = crowd(4)
    last = person(km_north=30)
    viewer.feed()
    viewer.decide(first, "pass")
    viewer.decide(last, "pass")
    if outage:
        with redis_down():
            viewer.post("decisions/undo/")
        redis.delete(*redis.keys("deck:*"))
    for _ in range(2):
        assert viewer.post("decisions/undo/").json()["profile"]["id"] == last.id
    feed = viewer.feed()
    assert (feed[0], len(feed), first.id in feed) == (last.id, 3, False)
    viewer.see([last.id])
    assert last.id not in viewer.feed()


def test_undo_brings_back_a_like_and_respects_a_block(town):
    viewer, admirer = crowd(2)
    assert viewer.post("decisions/undo/").json()["error"]["code"] == "nothing_to_undo"
    admirer.like(viewer)
    viewer.decide(admirer, "pass")
    viewer.post("decisions/undo/")
    assert ids(viewer.get("likes/")) == [admirer.id]
    admirer.block(viewer)
    assert viewer.post("decisions/undo/").json() == {"profile": None}
    assert viewer.feed() == []


def test_unmatch_is_for_both_and_for_good(town):
    one, other, match = matched_pair()
    assert person().request("delete", f"matches/{match}/").status_code == 404
    for _ in range(2):
        assert one.request("delete", f"matches/{match}/").status_code == 204
    assert other.like(one) is None
    assert ids(one.get("matches/")) == ids(other.get("matches/")) == []


def test_block_ends_a_match_and_can_be_returned(town):
    one, other, _ = matched_pair()
    one.block(other)
    one.block(other)
    other.block(one)
    assert ids(other.get("matches/")) == []
    assert Match.objects.get().ended_at


def test_lists_page_newest_first(town):
    viewer, *admirers = crowd(6)
    for admirer in admirers:
        admirer.like(viewer)
    Decision.objects.update(at=Decision.objects.first().at)
    shown, link = [], "likes/?limit=2"
    while link:
        page = viewer.get(link)
        shown, link = shown + ids(page), page["next"]
    assert shown == [admirer.id for admirer in reversed(admirers)]


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("decisions/", {"profile": "a", "decision": "love"}, "decision"),
        ("decisions/", {"decision": "like"}, "profile"),
        ("decisions/", [], "body"),
        ("seen/", {"profiles": ["a", None]}, "profiles.1"),
        ("seen/", {"profiles": ["a"] * 1001}, "profiles"),
    ],
)
def test_bad_body_names_its_field(town, path, body, field):
    response = person().post(path, body)
    assert (response.status_code, list(response.json()["error"]["fields"])) == (400, [field])
