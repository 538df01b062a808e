import asyncio
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from crdt import Cursor, InvalidInput, Record, get_store
from crdt.limits import MAX_KEYS


def members(records):
    return [record.member.decode() for record in records]


@pytest.mark.parametrize("company", [0, 3], ids=["alone", "in a batch"])
@pytest.mark.parametrize(
    ("stored", "operation", "outcomes"),
    [
        ("insert", "insert", [5, 5, 6]),
        ("insert", "delete", [5, None, None]),
        ("delete", "insert", [None, None, 6]),
        ("delete", "delete", [None, None, None]),
    ],
)
def test_the_highest_score_wins_and_a_delete_wins_a_tie(store, stored, operation, outcomes, company):
    keys = ["lower", "equal", "higher"]
    getattr(store, stored)((key, "m", 5) for key in keys)
    others = [(key, f"other{n}", 1) for key in keys for n in range(company)]
    getattr(store, operation)([*zip(keys, "mmm", [4, 5, 6], strict=True), *others])
    assert store.score((key, "m") for key in keys) == outcomes
    assert ["m" in members(page) for page in store.select(keys)] == [score is not None for score in outcomes]


def test_select_answers_in_the_order_asked(store):
    store.insert([("a", "x", 1), ("b", "é", 2), ("a", b"\xff", 3)])
    assert store.select(["b", "none", "a", "b"], limit=1) == [
        [Record(b"b", "é".encode(), 2)],
        [],
        [Record(b"a", b"\xff", 3)],
        [Record(b"b", "é".encode(), 2)],
    ]


def test_count_nth_and_drop(store):
    store.insert([("a", f"m{n}", n) for n in range(2500)] + [("b", "x", 1)])
    store.delete([("a", "m2499", 3000)])
    assert store.count(["a", "none", "b", "a"]) == [2499, 0, 1, 2499]
    assert store.nth([("a", 0), ("b", 1), ("a", 2498), ("a", 2**62)]) == [
        (b"a", b"m2498", 2498),
        None,
        (b"a", b"m0", 0),
        None,
    ]
    assert members(store.nth(("a", n) for n in range(2499))) == [f"m{n}" for n in reversed(range(2499))]
    assert store.score(("a", f"m{n}") for n in range(2500)) == [*range(2499), None]
    store.drop(["a"])
    store.insert([("a", "m2499", 1)])
    assert store.count(["a", "b"]) == [1, 1]


def test_random_is_even(store):
    store.insert(("a", member, 1) for member in "wxyz")
    picks = Counter(members(store.random(["a"] * 4000)))
    assert all(800 < picks[member] < 1200 for member in "wxyz")  # seven standard deviations
    assert store.random(["none"]) == [None]


def test_empty_batches(store):
    store.insert([])
    store.drop([])
    assert store.select([]) == store.select_merged([]) == store.count([]) == store.nth([]) == store.score([]) == []


def test_scores_keep_every_digit(store):
    scores = [1.7976931348623157e308, 2.0**53 + 2, 1700000000.1234567, 1700000000.1234565, 5e-324, 0, -1e300]
    store.insert((f"k{n % 3}", str(n), score) for n, score in enumerate(scores))
    for limit in range(1, 8):
        assert [record.score for record in store.select_merged(["k0", "k1", "k2"], limit=limit)] == scores[:limit]


def test_merged_paging_returns_a_member_under_each_of_its_keys(store):
    keys = ["a", "a!", "b", "c"]
    store.insert((key, member, 1) for key in keys for member in "xy")
    seen, start = [], None
    while page := store.select_merged(keys, limit=3, start=start):
        seen += page
        start = Cursor.parse(str(page[-1].cursor))
    assert seen == [(key.encode(), member, 1) for member in (b"y", b"x") for key in reversed(keys)]


@pytest.mark.thorough
def test_paging_through_equal_scores_is_complete_and_linear(nodes, store_on):
    store, size = store_on(nodes[0]), 100_000
    store.insert(("k", b"%06d" % n, 5) for n in range(size))
    nodes[0].client.config_resetstat()
    seen, start = [], None
    while page := store.select(["k"], limit=500, start=start)[0]:
        seen += page
        start = Cursor(5, page[-1].member[:-1] + bytes([page[-1].member[-1] - 1, 255]))  # names no record
    assert [record.member for record in seen] == [b"%06d" % n for n in reversed(range(size))]
    assert nodes[0].client.info("stats")["total_commands_processed"] < 25 * (size / 500 + 1)


@pytest.mark.parametrize(
    "bad", [("k", "m", float("nan")), ("k", "m", float("inf")), ("k", "m", "1"), ("k", 7, 1), (None, "m", 1)]
)
def test_one_bad_tuple_writes_nothing(store, bad):
    with pytest.raises(InvalidInput):
        store.insert([("k", "good", 1), bad])
    assert store.count(["k"]) == [0]


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        ("key", {}),
        (["k"], {"limit": -1}),
        (["k"], {"offset": -1}),
        (["k"], {"limit": 1.5}),
        (["k"], {"stop": str(Cursor(1)), "backwards": True}),
        (["k"], {"start": 0}),
        (["k"], {"backwards": "false"}),
        (["k"], {"offset": 1, "start": Cursor(1)}),
        ([str(n) for n in range(MAX_KEYS + 1)], {}),
    ],
)
def test_bad_selects_are_refused(store, keys, options):
    with pytest.raises(InvalidInput):
        store.select(keys, **options)


@pytest.mark.parametrize("score", ["1", None, 10**400, float("nan")], ids=["text", "none", "vast", "nan"])
def test_a_cursor_needs_a_number(score):
    with pytest.raises(InvalidInput):
        Cursor(score)


@pytest.mark.parametrize("keys", [["a"], ["a", "b"]])
@pytest.mark.parametrize("method", ["select", "select_merged"])
def test_a_select_past_the_record_limit_is_refused_not_cut(store, monkeypatch, keys, method):
    for module in ("pages", "selects"):
        monkeypatch.setattr(f"crdt.farm.{module}.MAX_RECORDS", 50)
    store.insert(("a", str(n), n) for n in range(51))
    assert getattr(store, method)(keys, limit=50)
    with pytest.raises(InvalidInput, match="50 records at most"):
        getattr(store, method)(keys, limit=2**63)
    assert not any(store.select(["none"], offset=2**63))


def test_nothing_is_trimmed_unless_asked(nodes, store_on):
    store_on(nodes[0]).insert(("k", str(n), n) for n in range(10_001))
    assert nodes[0].client.zcard("k+") == 10_001
    store_on(nodes[0], max_size=2).insert([("k", "new", 10_000.5)])
    assert nodes[0].client.zrange("k+", 0, -1) == [b"10000", b"new"]


def test_threads_share_a_store(store):
    def work(n):
        store.insert([(f"k{n}", str(n), n)])
        return store.select([f"k{n}"])[0][0].score

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(200))) == list(range(200))


def test_works_inside_an_event_loop(store):
    async def use():
        return store.count(["k"])

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(asyncio.run, use()).result() == [0]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_opens_its_own_connections(nodes, store_on):
    store = store_on(nodes[0])
    store.insert([("k", "parent", 1)])
    before = nodes[0].client.info("stats")["total_connections_received"]
    if not (child := os.fork()):
        try:
            store.insert([("k", "child", 2)])
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert store.count(["k"]) == [2]
    assert nodes[0].client.info("stats")["total_connections_received"] == before + 1


def test_the_projects_store_uses_the_shared_redis_under_its_prefix(redis):
    get_store().insert([("k", "m", 1)])
    (key,) = redis.keys("crdt:*")
    assert redis.zscore(key, "m") == 1
