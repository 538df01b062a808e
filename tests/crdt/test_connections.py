"""Passwords, databases, TLS and Redis Cluster."""

import subprocess
from contextlib import ExitStack

import pytest

from benchmarks.crdt.nodes import Node
from benchmarks.servers import free_port, wait_until
from crdt import Config, Store, Unavailable
from crdt.farm.health import inspect_shards
from crdt.farm.walk import Plan, walk


def test_user_password_and_database(nodes):
    node = nodes[0]
    node.client.execute_command("ACL", "SETUSER", "sets", "on", ">p,w", "~*", "+@all")
    store = Store(f"redis://sets:p%2Cw@{node.address}/3")
    store.insert([("k", "m", 1)])
    for url, message in [(f"sets:wrong@{node.address}", "WRONGPASS"), (f"{node.address}/99", "out of range")]:
        with pytest.raises(Unavailable, match=message):
            Store(f"redis://{url}").insert([("k", "m", 1)])
    assert list(node.client.info("keyspace")) == ["db3"]


@pytest.mark.slow
def test_tls_verifies_the_server(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *subject]
    subprocess.run(make, check=True, capture_output=True)
    files = ["--tls-cert-file", str(certificate), "--tls-key-file", str(key)]
    with Node("--tls-port", str(port), "--tls-auth-clients", "no", *files):
        store = Store(f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}")
        store.insert(("k", b"%d" % n + b"x" * 2000, n) for n in range(5000))
        assert len(store.select(["k"], limit=5000)[0]) == 5000
        for url in (f"127.0.0.1:{port}", f"localhost:{port}?ssl_ca_certs={certificate}"):
            with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
                Store(f"rediss://{url}").count(["k"])


@pytest.fixture
def redis_cluster():
    with ExitStack() as stack:
        buses = [free_port() for _ in range(3)]
        members = [stack.enter_context(Node("--cluster-enabled", "yes", "--cluster-port", str(bus))) for bus in buses]
        for number, (node, slots) in enumerate(zip(members, [(0, 5000), (5001, 11000), (11001, 16383)], strict=True)):
            node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", members[0].port, buses[0])
        wait_until(
            lambda: all(b"cluster_state:ok" in node.client.execute_command("CLUSTER", "INFO") for node in members),
            "the cluster",
        )
        yield members


@pytest.mark.cluster
def test_a_redis_cluster_is_filled_by_walking_and_serves_everything(nodes, store_on, redis_cluster):
    keys = [b"", b"}", b"{a}b", b"a}+", *(b"k%d" % n for n in range(200))]
    plain = store_on(nodes[0], prefix="p:")
    plain.insert((key, member, n) for n, key in enumerate(keys) for member in "ab")
    plain.delete((key, "b", 999) for key in keys)
    seeds = f"redis+cluster://127.0.0.1:{free_port()},redis+cluster://{redis_cluster[0].address}"
    both = Store(Config(f"{nodes[0].address};{seeds}", prefix="p:"))
    assert both.run(walk, Plan()).failures == 0
    assert all(node.client.dbsize() > 50 for node in redis_cluster)

    alone = Store(Config(seeds, prefix="p:"))
    assert alone.select(keys) == plain.select(keys)
    assert alone.select_merged(keys, offset=3) == plain.select_merged(keys, offset=3)
    assert alone.count(keys) == [1] * len(keys)
    before = nodes[0].contents()
    nodes[0].client.flushall()
    assert both.run(walk, Plan()).failures == 0
    assert nodes[0].contents() == before
    alone.drop(keys)
    assert not any(node.client.dbsize() for node in redis_cluster)
    assert "redis+cluster://" in store_on(redis_cluster[0]).run(inspect_shards)[0].fault


@pytest.mark.cluster
def test_a_slot_that_is_moving_is_followed(redis_cluster):
    store = Store(f"redis+cluster://{redis_cluster[0].address}")
    store.insert([("k", "a", 1)])
    store.delete([("k", "gone", 1)])
    source = next(node for node in redis_cluster if node.client.dbsize())
    target = next(node for node in redis_cluster if node is not source)
    slot = source.client.execute_command("CLUSTER", "KEYSLOT", "{:k}+")
    source_id, target_id = (node.client.execute_command("CLUSTER", "MYID") for node in (source, target))
    target.client.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
    source.client.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
    source.client.migrate("127.0.0.1", target.port, ["{:k}+", "{:k}-"], 0, 5000)
    store.insert([("k", "b", 2)])
    for node in (target, source):
        node.client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", target_id)
    assert store.count(["k"]) == [2]
