"""Any order, duplication and partition of operations, against a plain model."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crdt import Cursor
from crdt.farm.walk import Plan, walk

KEYS = [b"", b"a", b"a+", b"\xff}"]
keys = st.sampled_from(KEYS)
members = st.sampled_from([b"", b"\0", b"B", b"a", b"ab", b"b", b"\xe9"])
scores = st.sampled_from([-2.5, 0.0, 1.0, 2.0, 1e21])
batches = st.tuples(
    st.sampled_from(["insert", "insert", "delete"]), st.lists(st.tuples(keys, members, scores), min_size=1, max_size=12)
)
# Each batch reaches some clusters, some of them twice; each cluster gets its own in any order.
deliveries = (
    st.lists(st.tuples(batches, st.lists(st.integers(0, 2), min_size=1, max_size=4)), min_size=2, max_size=10)
    .map(lambda sent: [(cluster, *batch) for batch, clusters in sent for cluster in clusters])
    .flatmap(st.permutations)
)
cursors = st.none() | st.builds(Cursor, scores, members, st.none() | keys)
windows = st.fixed_dictionaries(
    {"limit": st.integers(0, 6), "offset": st.integers(0, 4), "backwards": st.booleans()}
) | st.fixed_dictionaries({"limit": st.integers(1, 6), "start": cursors, "stop": cursors, "backwards": st.booleans()})
examples = settings(max_examples=120, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def clusters(nodes):
    return [nodes[0:1], nodes[1:3], nodes[3:5]]


@pytest.fixture
def deliver(nodes, clusters, store_on):
    """Applies deliveries to emptied clusters, and returns the model: (key, member) -> (score, deleted)."""
    stores = {cap: [store_on(cluster, max_size=cap) for cluster in clusters] for cap in (None, 2)}

    def apply(deliveries, cap=None):
        for node in nodes:
            node.client.flushall()
        model = {}
        for cluster, operation, tuples in deliveries:
            getattr(stores[cap][cluster], operation)(tuples)
            for key, member, score in tuples:
                state = (score, operation == "delete")
                model[key, member] = max(state, model.get((key, member), state))
        return model

    return apply


def expected_page(model, keys, limit, offset=0, start=None, stop=None, backwards=False):
    def position(cursor):
        return (cursor.score, cursor.member, cursor.key)[: 2 if cursor.key is None else 3]

    live = [(score, member, key) for (key, member), (score, deleted) in model.items() if key in keys and not deleted]
    page = [
        (entry[2], entry[1], entry[0])
        for entry in sorted(live, reverse=not backwards)
        if (not start or entry[: len(position(start))] < position(start))
        and (not stop or entry[: len(position(stop))] > position(stop))
    ][offset : offset + limit]
    return page[::-1] if backwards else page


def held_by(cluster):
    entries = [
        ((name[:-1], member), (score, name.endswith(b"-")))
        for node in cluster
        for name, pairs in node.contents().items()
        for member, score in pairs
    ]
    assert len(dict(entries)) == len(entries), "a member is both live and deleted"
    return dict(entries)


@pytest.mark.thorough
def test_selects_on_diverged_clusters_match_the_model(clusters, deliver, store_on):
    farm = store_on(*clusters, repair_strategy="NoRepairs")

    @examples
    @given(deliveries, st.lists(windows, min_size=3, max_size=3), st.lists(keys, min_size=1, unique=True))
    def check(deliveries, windows, keys):
        model = deliver(deliveries)
        for window in windows:
            assert farm.select_merged(keys, **window) == expected_page(model, keys, **window)
            assert farm.select(keys, **window) == [expected_page(model, [key], **window) for key in keys]
        assert farm.score(model) == [None if deleted else score for score, deleted in model.values()]

    check()


@pytest.mark.thorough
def test_one_cluster_matches_the_model_in_any_order(clusters, deliver, store_on):
    store = store_on(clusters[1])

    @settings(examples, max_examples=60)
    @given(deliveries, windows)
    def check(deliveries, window):
        model = deliver([(1, *batch) for _, *batch in deliveries])
        assert held_by(clusters[1]) == model
        assert store.select_merged(KEYS, **window) == expected_page(model, KEYS, **window)
        assert store.select(KEYS, **window) == [expected_page(model, [key], **window) for key in KEYS]

    check()


@pytest.mark.thorough
def test_one_walk_leaves_every_cluster_equal_to_the_model(clusters, deliver, store_on, monkeypatch):
    monkeypatch.setattr("crdt.farm.reconcile._FIRST_PAGE", 2)
    monkeypatch.setattr("crdt.farm.reconcile._LATER_PAGES", 2)
    monkeypatch.setattr("crdt.farm.reconcile._MEMBERS_TO_HASH", 6)
    farm = store_on(*clusters)

    @settings(examples, max_examples=60)
    @given(deliveries, st.booleans())
    def check(deliveries, read_first):
        model = deliver(deliveries)
        if read_first:
            farm.select(KEYS, limit=2)
        assert farm.run(walk, Plan(batch_size=3)).failures == 0
        assert [held_by(cluster) for cluster in clusters] == [model] * 3

    check()


@pytest.mark.thorough
def test_under_a_cap_one_walk_converges_and_revives_nothing(clusters, deliver, store_on):
    farm = store_on(*clusters, max_size=2)

    @settings(examples, max_examples=60)
    @given(deliveries)
    def check(deliveries):
        model = deliver(deliveries, cap=2)
        farm.run(walk, Plan())
        held = held_by(clusters[0])
        assert held_by(clusters[1]) == held == held_by(clusters[2])
        assert all(held[element] == state for element, state in model.items() if state[1])
        assert max(farm.count(KEYS)) <= 2

    check()
