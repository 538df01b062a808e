"""Clusters that are down, hung, stale or emptied, under each strategy."""

import time

import pytest

from benchmarks.servers import wait_until
from crdt import Unavailable
from crdt.config import READ_STRATEGIES


def test_a_minority_down_changes_nothing(trio, store_on):
    store = store_on(*trio)
    with trio[0].killed():
        store.insert([("k", "a", 1), ("k", "b", 2)])
        store.delete([("k", "b", 2)])
        assert store.select(["k"]) == [[(b"k", b"a", 1)]]
        assert (store.count(["k"]), store.nth([("k", 0)])) == ([1], [(b"k", b"a", 1)])
        with pytest.raises(Unavailable, match="needs 3 of 3"):
            store.drop(["other"])
    assert store.select(["k"]) == [[(b"k", b"a", 1)]]


def test_too_few_answers_is_an_error_that_names_the_shards(trio, store_on):
    store = store_on(*trio)
    with trio[0].killed(), trio[1].killed():
        for attempt in (
            lambda: store.insert([("k", "m", 1)]),
            lambda: store.select(["k"]),
            lambda: store.select_merged(["k", "l"]),
            lambda: store.score([("k", "m")]),
        ):
            with pytest.raises(Unavailable, match=trio[1].address):
                attempt()
    assert store.metrics.counts["insert.quorum_failure"] == 1


def test_quorums_are_counted_for_each_key(nodes, store_on):
    store, keys = store_on(nodes[0:2], nodes[2:4], nodes[4]), [f"k{n}" for n in range(20)]
    with nodes[0].killed(), nodes[3].killed():
        store.insert((key, "m", n) for n, key in enumerate(keys))
        assert [record.score for record in store.select_merged(keys, limit=15)] == list(range(19, 4, -1))
        assert list(map(len, store.select(keys))) == store.count(keys) == [1] * 20


@pytest.mark.parametrize("strategy", READ_STRATEGIES)
def test_every_strategy_fails_over_and_never_reads_an_outage_as_empty(trio, store_on, strategy):
    store = store_on(*trio, read_strategy=strategy, write_quorum=3, read_threshold_rate=0)
    store.insert([("k", "m", 1)])
    with trio[0].killed(), trio[1].killed():
        assert all(store.select(["k"]) == [[(b"k", b"m", 1)]] for _ in range(10))
        with trio[2].killed(), pytest.raises(Unavailable):
            store.select(["k"])


@pytest.mark.parametrize("strategy", ["SendAllReadFirstLinger", "SendVarReadFirstLinger"])
def test_first_answer_strategies_pass_a_hung_cluster(trio, store_on, strategy):
    store = store_on(*trio, read_strategy=strategy, read_threshold_rate=0, read_threshold_latency=0.005)
    store_on(*trio, write_quorum=3).insert([("k", "m", 1)])
    with trio[0].frozen():
        began = time.monotonic()
        assert all(store.select(["k"])[0] for _ in range(20))
        assert time.monotonic() - began < store.config.read_timeout


@pytest.mark.parametrize("strategy", ["SendAllReadAll", "SendAllReadFirstLinger", "SendVarReadFirstLinger"])
def test_reads_repair(trio, store_on, strategy):
    store_on(trio[0]).insert([("k", "negative", -1), ("k", "stale", 1), ("k", "tied", 1)])
    store_on(trio[1]).delete([("k", "stale", 2), ("k", "tied", 1)])
    store = store_on(*trio, read_strategy=strategy)
    right = {b"k+": [(b"negative", -1)], b"k-": [(b"tied", 1), (b"stale", 2)]}
    wait_until(lambda: store.select(["k"]) and all(node.contents() == right for node in trio), "the repair")


def test_the_budget_of_full_reads_refills(trio, store_on):
    store = store_on(*trio, read_strategy="SendVarReadFirstLinger", read_threshold_rate=20)
    counts = store.metrics.counts
    wait_until(lambda: store.select(list("abcde")) and counts["select.send_all_permit_rejected"], "a rejection")
    granted = counts["select.send_all_permit_granted"]
    wait_until(lambda: store.select(list("abcde")) and counts["select.send_all_permit_granted"] > granted, "a grant")


@pytest.mark.parametrize(("strategy", "repaired"), [("NoRepairs", 0), ("RateLimitedRepairs", 30), ("AllRepairs", 1500)])
def test_repair_strategies(trio, store_on, strategy, repaired):
    store_on(*trio[:2]).insert(("k", str(n), n) for n in range(1500))
    store = store_on(*trio, repair_strategy=strategy, repair_rate=30)
    assert len(store.select(["k"], limit=2000)[0]) == 1500
    wait_until(lambda: trio[2].client.zcard("k+") == repaired, "the repair")
    assert store.metrics.counts["repair.discarded"] == 1500 - repaired


def test_a_page_is_filled_from_beneath_many_deleted_members(trio, store_on):
    store_on(*trio, write_quorum=3).insert(("k", str(n), n) for n in range(3000))
    store_on(*trio[1:]).delete(("k", str(n), n) for n in range(3, 3000))
    assert [record.score for record in store_on(*trio).select(["k"], limit=2, offset=1)[0]] == [1, 0]


def test_a_hung_cluster_delays_no_write_and_its_backlog_is_bounded(trio, store_on, monkeypatch):
    monkeypatch.setattr("crdt.wire.link.MAX_BACKLOG_BYTES", 100_000)
    store = store_on(*trio)
    with trio[2].frozen():
        began = time.monotonic()
        for n in range(500):
            store.insert([("k", b"%d" % n + b"x" * 5000, n)])
        assert time.monotonic() - began < store.config.read_timeout
    wait_until(lambda: store.select(["other"]) and trio[2].client.zcard("k+"), "the backlog")
    assert trio[0].client.zcard("k+") == trio[1].client.zcard("k+") == 500
    assert trio[2].client.zcard("k+") <= 21


def test_a_hung_server_fails_at_once_after_its_first_timeout_and_is_used_again_when_it_wakes(nodes, store_on):
    store = store_on(nodes[0], read_timeout=0.3)
    with nodes[0].frozen():
        with pytest.raises(Unavailable, match="timed out"):
            store.count(["k"])
        with pytest.raises(Unavailable, match=r"not answering|timed out"):
            store.count(["k"])

    def works():
        try:
            return store.count(["k"]) == [0]
        except Unavailable:
            return False

    wait_until(works, "recovery")


def test_a_restart_or_lost_scripts_go_unnoticed(nodes, store_on):
    store = store_on(nodes[0])
    store.insert([("k", "a", 1)])
    with nodes[0].killed():
        pass
    store.insert([("k", "b", 1)])
    nodes[0].client.script_flush()
    store.insert([("k", "c", 1)])
    assert store.count(["k"]) == [2]


def test_the_select_gap_staggers_shards(trio, store_on):
    began = time.monotonic()
    assert store_on(trio, select_gap=0.05).select_merged([str(n) for n in range(30)]) == []
    assert time.monotonic() - began >= 0.1


def test_an_offset_counts_in_the_merged_order_even_when_the_clusters_pages_look_alike(trio, store_on):
    store_on(*trio, write_quorum=3).insert([("k", "third", 2), ("k", "fourth", 1)])
    store_on(trio[0]).insert([("k", "first", 9)])
    store_on(*trio[1:]).insert([("k", "second", 8)])
    assert store_on(*trio).select(["k"], offset=1, limit=1) == [[(b"k", b"second", 8)]]
