import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.core.management import CommandError

from cmb.durability import copies, repair
from matching.feed import list_copies
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations
from matching.files import recommendations
from matching.people.ids import erased_id
from matching.people.models import Profile

HEADER = "profile_id,model,candidate_id,score\n"


@pytest.fixture
def listed(redis):
    def listed(person, model="m"):
        names = dict(Profile.objects.values_list("pk", "external_id"))
        lists = Recommendations(redis, Recommender.objects.get(name=model).pk)
        return [names[one] for one in lists.read(Profile.objects.get(external_id=person).pk)]

    return listed


def test_unsorted_rows_become_exact_lists(load, load_people, listed, monkeypatch):
    monkeypatch.setattr(recommendations, "ROWS_PER_ROUND_TRIP", 70)
    load_people(*({"id": f"u{n}"} for n in range(300)))
    chance = random.Random(1)
    sizes = {"u0": 290, "u1": 1, "u2": 69, "u3": 140}
    rows = [
        (person, model, f"u{candidate}", chance.choice([0.5, -1e-9, chance.random(), 1 + chance.random() * 1e-12]))
        for person, size in sizes.items()
        for model in ("m", "o'ther")
        for candidate in chance.sample(range(4, 300), size)
    ]
    chance.shuffle(rows)
    load("recommendations", HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows))
    best_first = sorted(rows, key=lambda row: -row[3])
    for person, model in {row[:2] for row in rows}:
        assert listed(person, model) == [row[2] for row in best_first if row[:2] == (person, model)]


def test_a_reload_replaces_only_the_lists_that_it_has(load, keys, listed):
    load("recommendations", HEADER + "a,m,b,1\na,m,c,2\nb,m,a,1\n")
    output = load("recommendations", HEADER + "a,m,d,1\na,m,d,1\na,m,a,9\n")
    assert (listed("a"), listed("b")) == (["d"], ["a"])
    assert "1 skipped: a person recommended to themselves 1 skipped: repeated in the file 1 stored for m" in output


def test_unknown_ids_and_conflicts_are_named_and_nothing_is_written(load, run, keys):
    with pytest.raises(CommandError, match="3 of 4 rows"):
        load("recommendations", HEADER + "a,m,b,1\na,m,nobody,1\na,m,c,1\na,m,c,2\n")
    assert 'line 3, column candidate_id: "nobody" is not the id of a loaded profile' in run.output
    assert "line 4: has the same profile_id, model and candidate_id as line 5" in run.output
    assert not Recommender.objects.exists()


def test_another_spelling_of_a_model_is_not_a_new_model(load, run, keys):
    with pytest.raises(CommandError, match="1 of 3 rows"):
        load("recommendations", HEADER + "a,ALS,b,1\na,als,c,1\na,als,d,1\n")
    assert 'line 2, column model: "ALS" is another spelling of the model als' in run.output


def spark_output(folder, user, item, lists):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    rows = [
        {user: person, "recommendations": [{item: one, "rating": -float(rank)} for rank, one in enumerate(best)]}
        for person, best in lists.items()
    ]
    pq.write_table(pa.Table.from_pylist(rows), folder / "part-00000.snappy.parquet")
    return folder


@pytest.mark.parametrize("names", [("profile_number", "candidate_number"), ("userId", "item")])
def test_spark_output_with_a_member_deleted_since(names, run, keys, listed, tmp_path):
    folder = spark_output(tmp_path / "top", *names, {keys["a"]: [keys["d"], keys["b"], keys["c"]]})
    Profile.objects.filter(external_id="b").update(status="deleted", external_id=erased_id("b"))
    with pytest.raises(CommandError, match="--model"):
        run("load_recommendations", folder)
    assert "1 skipped: a member has been deleted" in run("load_recommendations", folder, "--model", "m")
    assert listed("a") == ["d", "c"]


def test_a_text_id_that_looks_like_a_number_is_never_taken_for_one(load, keys, listed):
    # Text ids that are other people's numbers.
    a, b, c = (str(keys[name]) for name in "abc")
    for name, text_id in (("a", b), ("b", c), ("c", a)):
        Profile.objects.filter(pk=keys[name]).update(external_id=text_id)
    row = f"\n{a},m,{b},1\n"
    load("recommendations", "profile_id,model,candidate_id,score" + row)
    assert (listed(a), listed(b)) == ([b], [])
    load("recommendations", "profile_number,model,candidate_number,score" + row)
    assert listed(b) == [c]
    with pytest.raises(CommandError, match="--ids text or --ids number"):
        load("recommendations", "user,model,item,score" + row)
    load("recommendations", f"user,model,item,score\n{a},m,{c},1\n", "--ids", "text")
    assert listed(a) == [c]


def test_corrected_rows_alone_do_not_replace_a_list(load, run, keys, listed, tmp_path):
    load("recommendations", HEADER + "a,m,b,2\na,m,c,x\n", "--skip-invalid")
    rejected = tmp_path / "recommendations.rejected.csv"
    rejected.write_text(rejected.read_text().replace(",x,", ",1,"))
    with pytest.raises(CommandError, match="Correct them in the whole file"):
        run("load_recommendations", rejected)
    assert listed("a") == ["b"]


@pytest.mark.thorough
@pytest.mark.parametrize("renewed", [False, True])
def test_lists_lost_with_redis_come_back_as_last_loaded(load, load_people, listed, redis, renewed):
    load_people(*({"id": name} for name in "abc"))
    load("recommendations", HEADER + "a,m,b,2\na,m,c,1\nb,m,a,1\nc,m,a,1\n")
    load("recommendations", HEADER + "b,m,c,1\n")
    Profile.objects.filter(external_id="c").update(status="deleted")
    if renewed:
        model = Recommender.objects.get()
        list_copies.renew(model)
        assert sum(map(len, copies.read(list_copies.name_of(model)))) == 2
    redis.flushall()
    repair.rebuild_indexes()
    assert [listed(name) for name in "abc"] == [["b", "c"], ["c"], []]
