from contextlib import ExitStack

import pytest

from benchmarks.crdt.nodes import Node, farm_of
from crdt import Config, Store


@pytest.fixture(scope="session")
def _nodes():
    with ExitStack() as stack:
        yield [stack.enter_context(Node()) for _ in range(5)]


@pytest.fixture
def nodes(_nodes):
    """Five empty Redis servers."""
    for node in _nodes:
        node.client.flushall()
    return _nodes


@pytest.fixture
def store_on(nodes):
    """`store_on(a, [b, c], **options)` is a store whose clusters are those nodes."""
    stores = []

    def make(*clusters, **options):
        patient = {"connect_timeout": 20, "read_timeout": 20, "write_timeout": 20}
        stores.append(Store(Config(farm_of(*clusters), **patient | options)))
        return stores[-1]

    yield make
    for store in stores:
        store.close()


@pytest.fixture(params=["one Redis", "three uneven clusters"])
def store(request, nodes, store_on):
    if request.param == "one Redis":
        return store_on(nodes[0])
    return store_on(nodes[0], nodes[1:3], nodes[3:5], write_quorum="100%", prefix="p:")


@pytest.fixture
def trio(nodes):
    return nodes[:3]
