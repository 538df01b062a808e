"""Every kind of REDIS_URL, for all that defaults from it: the indexes, the cache and the set store."""

import signal
import subprocess
import time

import pytest
from django.conf import settings
from django_redis.cache import RedisCache
from redis import RedisError

from benchmarks.replicated import client_of, port_of, redis_cluster, redis_sentinels
from benchmarks.servers import free_port, redis_node, wait_until
from cmb.redis import breaker
from cmb.redis.client import connect
from cmb.redis.urls import RedisURL, with_next_database
from crdt.config import Config
from crdt.errors import Unavailable
from crdt.store import Store
from crdt.wire.endpoints import parse_farm

PASSWORD = "p%40ss%2Cword"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """Arguments for servers that want TLS, a client certificate and a password."""
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    options = f"ssl_ca_certs={certificate}&ssl_certfile={certificate}&ssl_keyfile={key}"
    config = [
        *(f"tls-cert-file {certificate}", f"tls-key-file {key}", f"tls-ca-cert-file {certificate}"),
        *("tls-cluster yes", "tls-replication yes", "requirepass p@ss,word", "masterauth p@ss,word"),
    ]
    return {"url": f"rediss://:{PASSWORD}@127.0.0.1:{{port}}?{options}", "config": "\n".join(config)}


class Users:
    def __init__(self, url):
        self.client = connect(url, timeout=10)
        self.cache = RedisCache([with_next_database(url)], settings.CACHES["default"])
        self.store = Store(Config(url))

    def write(self, number):
        self.client.set("index", number)
        self.cache.set_many({f"page {page}": number for page in range(10)})
        self.store.insert([("set", f"member {number}", number)])

    def check(self, number):
        assert list(self.cache.get_many([f"page {page}" for page in range(10)]).values()) == [number] * 10
        self.cache.clear()
        assert self.cache.get("page 3") is None
        assert int(self.client.get("index")) == number
        assert self.store.select(["set"])[0][0].score == number

    def work_again(self, number):
        def writes():
            try:
                self.write(number)
            except RedisError, Unavailable:
                return False
            return True

        wait_until(writes, "a failover")
        self.check(number)


@pytest.mark.parametrize(
    ("url", "kind", "nodes", "database"),
    [
        ("redis://h", "server", [("h", 6379)], 0),
        ("rediss://u:p@[::1]:7/3?ssl_cert_reqs=none", "server", [("::1", 7)], 3),
        ("redis+cluster://:p@a:1,b/0", "cluster", [("a", 1), ("b", 6379)], 0),
        ("redis+sentinel://:p@a,b:2/main/4?sentinel_password=s", "sentinel", [("a", 26379), ("b", 2)], 4),
        ("unix:///run/redis.sock?db=2", "server", [], 2),
    ],
)
def test_the_product_and_the_set_store_read_a_url_alike(url, kind, nodes, database):
    parsed, [endpoints] = RedisURL.parse(url), parse_farm(url)
    assert (parsed.kind, parsed.nodes, parsed.database) == (kind, nodes, database)
    assert [(one.host, one.port) for one in endpoints[0].sentinels or endpoints if one.port] == nodes
    assert (endpoints[0].db, endpoints[0].password) == (database, parsed.options.get("password", ""))
    assert RedisURL.parse(with_next_database(url)).database == (0 if kind == "cluster" else database + 1)


@pytest.mark.parametrize(
    "url",
    [
        *("h:6379", "http://h", "redis+ring://h", "redis://a,b", "redis://h/x", "redis://h:port", "redis://:a#b@h"),
        *("redis://h?pasword=p", "redis://h?ssl_ca_certs=ca.pem", "redis+cluster://h/1", "redis+sentinel://h"),
    ],
)
def test_a_url_that_could_not_work_is_refused(url):
    with pytest.raises(ValueError):  # noqa: PT011
        RedisURL.parse(url)


@pytest.mark.parametrize("url", ["redis://{}", "redis+cluster://{}", "redis+sentinel://{}/cmb"])
def test_an_absent_redis_fails_at_the_call_with_a_redis_error(url):
    client = connect(url.format(f"127.0.0.1:{free_port()}"))
    for call in (lambda: client.get("a"), lambda: client.pipeline(transaction=False).get("a").execute()):
        with pytest.raises(RedisError):
            call()


def test_a_redis_that_hangs_is_waited_for_once(monkeypatch):
    with redis_node() as server:
        client = connect(server.url, timeout=0.2)
        client.ping()
        server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(RedisError, match="Timeout reading"):
            client.ping()
        server.process.send_signal(signal.SIGCONT)
        for call in (client.ping, client.pipeline(transaction=False).ping().execute):
            with pytest.raises(RedisError, match="earlier call"):
                call()
        monkeypatch.setattr(breaker, "monotonic", lambda: time.monotonic() + breaker.REST_SECONDS)
        assert client.ping()
        assert client.ping()


def test_tls_and_a_password(locked):
    with redis_node(**locked) as server:
        users = Users(server.url)
        users.write(1)
        users.check(1)
        unverified = server.url.replace("ssl_ca_certs", "ssl_cert_reqs=none&ssl_ca_certs")
        Users(unverified.replace("127.0.0.1", "localhost")).write(2)
        for wrong in (server.url.replace(PASSWORD, "other"), server.url.replace("127.0.0.1", "localhost")):
            with pytest.raises(RedisError):
                Users(wrong).client.ping()
            with pytest.raises(Unavailable):
                Users(wrong).store.insert([("set", "member", 1)])


@pytest.mark.cluster
def test_a_cluster_with_tls_and_a_password_fails_over(locked):
    with redis_cluster(replicas=3, url=locked["url"], config=locked["config"] + "\ncluster-node-timeout 2000") as nodes:
        seeds = f"127.0.0.1:{free_port()},127.0.0.1:{port_of(nodes[1])},127.0.0.1:"  # The first is down.
        users = Users(nodes[0].url.replace("rediss", "rediss+cluster").replace("127.0.0.1:", seeds))
        users.work_again(1)
        nodes[0].kill()
        users.work_again(2)


@pytest.mark.cluster
@pytest.mark.parametrize("planned", [False, True])
def test_sentinels_with_tls_and_a_password_fail_over(locked, planned):
    with redis_sentinels(**locked, watching="sentinel auth-pass cmb p@ss,word") as (sentinel, primary, replica):
        options = f"{sentinel.url.partition('?')[2]}&sentinel_password={PASSWORD}"
        hosts = f"127.0.0.1:{free_port()},127.0.0.1:{port_of(sentinel)}"  # The first is down.
        users = Users(f"rediss+sentinel://:{PASSWORD}@{hosts}/cmb/2?{options}")
        users.write(1)
        users.check(1)
        if planned:
            client_of(sentinel).execute_command("SENTINEL FAILOVER", "cmb")
            wait_until(lambda: client_of(primary).info()["role"] == "slave", "the demotion")
        else:
            primary.kill()
        users.work_again(2)
        assert {"db2", "db3"} & client_of(replica).info("keyspace").keys() == {"db2"}
