import json

import pytest

from cmb import indexes
from cmb.durability import repair
from cmb.indexes import INDEXES, Index
from cmb.models import RedisState
from matching.contacts import services as contacts
from matching.contacts.sets import key_of
from tests.people import crowd

pytestmark = pytest.mark.usefixtures("town", "own_hooks")


def rebuilt():
    names = []
    repair.rebuild_indexes(report=names.append)
    assert repair.is_consistent()
    return [name.removeprefix("Rebuilding ") for name in names]


def test_an_emptied_redis_is_noticed_and_rebuilt(redis):
    assert rebuilt() == []
    redis.flushall()
    assert not repair.is_consistent()
    assert rebuilt() == list(INDEXES)


def test_a_new_version_is_cleared_and_rebuilt_alone(redis):
    with INDEXES.isolated():
        indexes.register(Index("scores", 1, ["scores:*"], lambda: redis.set("scores:v1", 1)))
        assert rebuilt() == ["scores"]
    indexes.register(Index("scores", 2, ["scores:*"], lambda: redis.set("scores:v2", 1)))
    assert not repair.is_consistent()
    assert rebuilt() == ["scores"]
    assert redis.keys("scores:*") == [b"scores:v2"]


def test_what_sql_cannot_rebuild_is_never_cleared(redis):
    redis.hset("kept:1", "field", "value")
    indexes.register(Index("kept", 2, ["kept:*"], backed_up_as="hash"))
    assert rebuilt() == ["kept"]
    assert redis.exists("kept:1")


def test_contact_sets_of_the_first_layout_are_replaced(redis):
    [one] = crowd(1)
    contacts.upload(one.pk, ["a", "b"])
    redis.delete(key_of(one.pk))
    redis.sadd(f"{{contacts}}:{one.pk}", 1, 2)
    built = {name: index.version for name, index in INDEXES.items()}
    RedisState.objects.update(versions=json.dumps(built | {"contact sets": 1}))
    assert rebuilt() == ["contact sets"]
    assert (redis.keys("*contacts*"), redis.scard(key_of(one.pk))) == ([key_of(one.pk).encode()], 2)


def test_the_first_layouts_are_replaced_and_queued_jobs_stay(redis):
    one, other = crowd(2)
    INDEXES["geo index"].clear()
    for key in ("{geo}:people", "deck:{1}", "queue:{job}:waiting"):
        redis.set(key, "as 0.1.0 left it")
    RedisState.objects.update(versions="{}")
    rebuilt()
    assert [redis.exists(key) for key in ("{geo}:people", "deck:{1}", "queue:{job}:waiting")] == [0, 0, 1]
    assert one.feed() == [other.id]


def test_one_pattern_must_be_in_a_list():
    with pytest.raises(TypeError, match="list of patterns"):
        indexes.register(Index("scores", 1, "scores:*"))


def test_sql_that_went_back_in_time_is_noticed_even_after_more_writes(redis):
    earlier = RedisState.objects.values().get()
    repair.beat()
    assert repair.is_consistent()
    redis.set("seen:{1}", "what SQL has forgotten")
    redis.sadd(key_of(999_999), 1)
    RedisState.objects.update(**earlier)
    with repair.tracked():
        repair.beat()
    assert not repair.is_consistent()
    assert rebuilt() == list(INDEXES)
    assert not redis.exists("seen:{1}")
    assert not redis.exists(key_of(999_999))


def test_an_index_that_cannot_be_rebuilt_holds_up_no_other(redis, monkeypatch, caplog):
    monkeypatch.setattr(repair, "_retry_at", {})
    indexes.register(Index("broken", 1, ["broken:*"], lambda: 1 / int(redis.get("divisor") or 0)))
    indexes.register(Index("later", 1, ["later:*"], lambda: redis.set("later:1", 1)))
    redis.flushall()
    redis.set("broken:kept", 1)
    repair.rebuild_indexes()
    assert "broken could not be rebuilt" in caplog.text
    assert (redis.exists("later:1"), repair.outdated_indexes()) == (1, ["broken"])
    assert (repair.is_consistent("later", "geo index"), repair.is_consistent()) == (True, False)
    assert not repair.rebuild_indexes()
    redis.set("divisor", 1)
    repair._retry_at.clear()
    assert rebuilt() == ["broken"]
    assert redis.exists("broken:kept")
