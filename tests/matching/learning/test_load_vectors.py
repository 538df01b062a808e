import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.core.management import CommandError

from cmb.durability import copies, repair
from cmb.errors import UnavailableError
from cmb.queue.worker import run_until_empty
from matching.feed.blend import open_model, replace_lists
from matching.feed.retirement import retire
from matching.learning import jobs, outside_copies, versions
from matching.learning.models import Version
from matching.learning.similarity import similarity, similarity_to_liked
from matching.learning.vectors import VectorTable, table_names
from matching.people.models import Profile
from tests.matching.learning.towns import listed, run, vector_file
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")
MODEL = "als (vectors)"


@pytest.fixture
def people(town):
    return [person(external_id=f"p{n}") for n in range(12)]


@pytest.fixture
def load(tmp_path):
    def load(vectors, *options):
        named = {f"p{n}": list(map(float, row)) for n, row in enumerate(vectors)}
        return run("load_vectors", vector_file(tmp_path / "vectors.jsonl", named), "--model", "als", *options)

    return load


def random_vectors(seed, dimensions=100):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(12, dimensions)) * rng.uniform(0.2, 5, (12, 1))).astype(np.float32)


def cosines(vectors):
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return directions @ directions.T


def in_order(people, scores, without=(0,)):
    return [people[n].id for n in np.argsort(-scores) if n not in without]


@pytest.mark.thorough
def test_a_single_table_shows_at_once_and_then_follows_likes(people, load):
    vectors, me = random_vectors(0), people[0]
    me.feed()
    load(vectors)
    assert me.feed() == in_order(people, cosines(vectors)[0])
    me.like(people[3])
    me.like(people[4])
    me.decide(people[5], "pass")
    run_until_empty()
    expected = in_order(people, cosines(vectors)[[3, 4]].mean(axis=0), without=(0, 3, 4, 5))
    assert me.feed() == expected
    load(vectors)
    assert me.feed() == expected


def test_similarity_on_demand_equals_brute_force(people, load):
    vectors, ids = random_vectors(0), [one.pk for one in people]
    load(vectors)
    version = versions.serving().get()
    assert similarity(version, ids[1], ids[2]) == pytest.approx(cosines(vectors)[1, 2], abs=1e-5)
    scores = similarity_to_liked(version, [*ids[:3], 10**6], [*ids, 10**6])
    assert scores == pytest.approx([*cosines(vectors)[:3].mean(axis=0), 0], abs=1e-5)
    assert similarity_to_liked(version, [], ids).tolist() == [0] * 12
    assert similarity_to_liked(version, ids, []).tolist() == []


@pytest.mark.thorough
@pytest.mark.parametrize("sides", [("user", "item"), ("item", "user")])
def test_sparks_factors_rank_by_dot_product(people, tmp_path, sides):
    factors = {"user": random_vectors(1), "item": random_vectors(2)}
    Profile.objects.filter(pk=people[11].pk).update(status="deleted")
    for side in sides:
        (folder := tmp_path / side).mkdir()
        (folder / "_SUCCESS").touch()
        ids = pa.array([one.pk for one in people], pa.int32())
        table = pa.table({"id": ids, "features": pa.array(factors[side].tolist(), pa.list_(pa.float32()))})
        for part in range(2):
            pq.write_table(table[part * 6 : part * 6 + 6], folder / f"part-0000{part}-c000.snappy.parquet")
        assert "1  skipped: a member has been deleted" in run("load_vectors", folder, "--model", "als", "--side", side)
    assert people[0].feed() == in_order(people, factors["item"] @ factors["user"][0], without=(0, 11))


@pytest.mark.thorough
@pytest.mark.parametrize("sides", [("user", "item"), ("item", "user")])
def test_new_factors_switch_in_together_and_roll_back_together(people, load, sides):
    old, new = ({"user": random_vectors(n, size), "item": random_vectors(n + 1, size)} for n, size in ((0, 8), (2, 5)))
    for side in sides:
        load(old[side], "--side", side)
    before = people[0].feed()
    assert "The feed is unchanged" in load(new[sides[0]], "--side", sides[0])
    assert people[0].feed() == before
    load(new[sides[1]], "--side", sides[1])
    assert people[0].feed() == in_order(people, new["item"] @ new["user"][0]) != before
    run("rollback_vectors", "--model", "als")
    assert people[0].feed() == before


@pytest.mark.thorough
def test_one_side_can_be_replaced_alone(people, load):
    items, users = random_vectors(0), random_vectors(2)
    with pytest.raises(CommandError, match="--alone needs"):
        load(users, "--side", "user", "--alone")
    load(random_vectors(1), "--side", "user")
    with pytest.raises(CommandError, match="those of the other side hold 100"):
        load(random_vectors(0, 7), "--side", "item")
    load(items, "--side", "item")
    load(users, "--side", "user", "--alone")
    assert people[0].feed() == in_order(people, items @ users[0])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("bad", "cause"),
    [([1, float("nan"), 3], "NaN"), ([1, 2], "holds 2 numbers, where most rows hold 3"), ([1e30, 1, 1], "beyond")],
)
def test_a_bad_row_is_refused_by_line_and_changes_nothing(people, load, tmp_path, bad, cause):
    load(random_vectors(0))
    live, rejects = versions.serving().get(), tmp_path / "rejects.csv"
    rows = [bad, [1, 2, 3], [3, 2, 1]]
    with pytest.raises(CommandError, match="1 of 3 rows"):
        load(rows)
    assert versions.serving().get() == live
    output = load(rows, "--skip-invalid", "--rejects", rejects)
    assert cause in output
    assert "line 1" in output
    assert versions.serving().get().rows == 2


@pytest.mark.thorough
def test_only_three_versions_stay_in_redis(people, load, redis):
    for seed in range(5):
        load(random_vectors(seed))
    assert len(table_names(redis)) == 3
    for _ in range(2):
        run("rollback_vectors", "--model", "als")
    assert people[0].feed() == in_order(people, cosines(random_vectors(2))[0])
    with pytest.raises(CommandError, match="no earlier version"):
        run("rollback_vectors", "--model", "als")
    assert len(table_names(redis)) == 1


def test_lists_loaded_under_the_same_name_are_left_alone(people, load):
    replace_lists(open_model("als").pk, [(people[0].pk, [people[1].pk])])
    load(random_vectors(0))
    assert listed(people[0], "als") == [people[1].pk]


@pytest.mark.thorough
def test_a_load_does_not_revive_a_retired_model_unasked(people, load):
    load(random_vectors(0))
    retire(versions.serving().get().model)
    assert "staff have retired" in load(random_vectors(1))
    assert not versions.serving()
    load(random_vectors(1), "--revive")
    run_until_empty()
    assert listed(people[0], MODEL)


def test_someone_who_joined_after_the_load_is_seen(people, load):
    load(random_vectors(0))
    newcomer = person()
    people[0].like(people[1])
    run_until_empty()
    assert newcomer.id in people[0].feed()[:3]


@pytest.mark.parametrize("renewed", [False, True])
def test_vectors_lost_with_redis_come_back_without_the_erased(people, load, redis, renewed):
    vectors = random_vectors(0)
    load(vectors)
    Profile.objects.filter(pk=people[11].pk).update(status="deleted")
    version = Version.objects.get()
    if renewed:
        outside_copies.renew()
        kept = {person for frame in copies.read(versions.COPY_PREFIX + version.table) for person, _ in frame}
        assert kept == {one.pk for one in people[:11]}
    redis.flushall()
    repair.rebuild_indexes()
    found, known = versions.table_of(version).read([one.pk for one in people])
    assert (known.tolist(), found[:11].tolist()) == ([True] * 11 + [False], vectors[:11].tolist())
    run_until_empty()
    assert versions.serving().get().ranked_at > version.ranked_at


def test_vectors_lost_with_redis_and_storage_give_way_to_nearby_people(people, load, redis):
    load(random_vectors(0))
    copies.delete(copies.files())
    redis.flushall()
    repair.rebuild_indexes()
    assert Version.objects.get().state == Version.State.LOST
    assert len(people[0].feed()) == 11


def test_only_a_whole_table_is_sealed(redis):
    table = VectorTable(redis, 2)
    table.write([1, 2], np.ones((2, 2)))
    with pytest.raises(UnavailableError):
        versions.seal(table, 3)
    assert not table.is_sealed()
    versions.seal(table, 2)
    assert table.is_sealed()


def test_the_table_of_a_dead_load_is_swept_but_never_expires(people, load, redis, monkeypatch):
    load(random_vectors(0))
    VectorTable(redis, 2).write([1, 2], np.ones((2, 2)))
    jobs.sweep_tables()
    assert [redis.ttl(key) for key in redis.keys("vectors:*")] == [-1, -1]
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    jobs.sweep_tables()
    assert table_names(redis) == versions.serving().get().tables
