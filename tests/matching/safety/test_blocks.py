import pytest

from tests.people import crowd, matched_pair

pytestmark = pytest.mark.usefixtures("town")


def blocked_by(member):
    return [one["profile"] for one in member.get("blocks/")["results"]]


def test_only_the_blocker_sees_and_lifts_a_block():
    ann, bo = crowd(2)
    ann.block(bo)
    ann.block(bo)
    assert (blocked_by(ann), blocked_by(bo)) == ([bo.id], [])
    assert bo.request("delete", f"blocks/{ann.id}/").status_code == 204
    assert bo.decide(ann, "like").status_code == 404
    assert ann.request("delete", f"blocks/{bo.id}/").status_code == 204
    assert blocked_by(ann) == []
    assert bo.decide(ann, "like").status_code == 200


def test_lifting_does_not_bring_the_match_back():
    ann, bo, match = matched_pair()
    ann.block(bo)
    ann.request("delete", f"blocks/{bo.id}/")
    assert ann.request("get", f"matches/{match}/").status_code == 404


def test_blocking_works_with_redis_down(redis_down):
    ann, bo, _ = matched_pair()
    with redis_down():
        ann.block(bo)
        assert bo.get("matches/")["results"] == []
