import pytest
from redis.crc import key_slot

from benchmarks.replicated import client_of, redis_cluster
from benchmarks.servers import wait_until
from cmb.durability import repair
from cmb.models import RedisState
from cmb.redis.client import connect

pytestmark = [pytest.mark.cluster, pytest.mark.django_db]


@pytest.fixture(scope="module")
def nodes():
    with redis_cluster(spares=1) as started:
        yield started


@pytest.fixture
def primaries(nodes, monkeypatch):
    cluster = connect(nodes[0].url.replace("redis", "redis+cluster"), timeout=30)
    monkeypatch.setattr(repair, "get_client", lambda: cluster)
    repair.rebuild_indexes(force=True)
    return [client_of(node) for node in nodes]


def write():
    with repair.tracked():
        pass


@pytest.mark.parametrize("number", range(3))
def test_one_primary_going_back_is_noticed_despite_later_writes(primaries, number):
    [key] = primaries[number].keys("mark*")
    snapshot = primaries[number].dump(key)
    write()
    assert repair.is_consistent()
    primaries[number].restore(key, 0, snapshot, replace=True)
    for _ in range(5):
        write()
    assert not repair.is_consistent()
    assert repair.rebuild_indexes()
    assert repair.is_consistent()


def test_a_new_primary_gets_a_mark_without_a_rebuild(primaries):
    write()
    taken = {key_slot(key.encode()) for key in RedisState.objects.get().keys.split()}
    slot = max(set(range(5000)) - taken)
    newcomer = primaries[3].execute_command("CLUSTER MYID")
    wait_until(lambda: all(len(one.execute_command("CLUSTER NODES")) == 4 for one in primaries), "gossip")
    for node in reversed(primaries):
        wait_until(lambda node=node: node.execute_command("CLUSTER SETSLOT", slot, "NODE", newcomer), "the move")
    assert not repair.rebuild_indexes()
    write()
    assert repair.is_consistent()
    primaries[3].flushall()
    assert not repair.is_consistent()
