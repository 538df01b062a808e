import json
import re
import socket
import subprocess
from base64 import b64decode, b64encode
from contextlib import ExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.crdt.load import request, tuples_body
from benchmarks.crdt.nodes import farm_of
from benchmarks.crdt.programs import OURS
from benchmarks.servers import wait_until
from crdt import Cursor
from crdt.commands import server as command
from crdt.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES, MAX_TUPLES


class Client(httpx.Client):
    def __init__(self, server):
        super().__init__(base_url=f"http://127.0.0.1:{server.port}", timeout=60, trust_env=False, verify=False)
        self.port = server.port

    def write(self, method, *tuples):
        return self.request(method, "/any/path", content=tuples_body(tuples))

    def select(self, *keys, query=""):
        return self.request("GET", f"/?{query}", json=[b64encode(key).decode() for key in keys])

    def members(self, *keys, query=""):
        records = self.select(*keys, query=f"coalesce=true&{query}").json()["records"]
        return b"".join(b64decode(record["member"]) for record in records)

    def raw(self, *pieces):
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as connection:
            for piece in pieces:
                connection.sendall(piece)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()


@pytest.fixture(scope="module")
def _server(_nodes):
    flags = ("-farm.write.quorum", "100%", "-redis.read.timeout=20s")
    with OURS.serve(farm_of(*_nodes[:3]), *flags) as server, Client(server) as client:
        yield client


@pytest.fixture
def http(_server, nodes):
    return _server


def test_insert_select_delete(http):
    reply = http.write("POST", (b"k", b"a", 5), (b"k", b"b", 1.5), (b"l", b"c", 1e21))
    assert re.fullmatch(r'\{"duration":"[\d.]+(µs|ms|s)","inserted":3\}\n', reply.text)
    assert http.write("DELETE", (b"k", b"b", 1.5)).json()["deleted"] == 1
    reply = http.select(b"k", b"none", b"k")
    assert reply.text.endswith('"records":{"k":[{"key":"aw==","score":5,"member":"YQ=="}],"none":[]}}\n')
    assert http.members(b"k", b"l") == b"ca"


@pytest.mark.parametrize(
    ("query", "members"),
    [
        ("limit=2&limit=1&unknown=1", b"dc"),
        ("limit=&offset=1", b"cba"),
        ("limit=0", b""),
        (f"offset=3&limit={2**63 - 1}", b"a"),
        (f"start={Cursor(1, 'c')}", b"ba"),
        (f"start={Cursor(float('inf'))}&stop={Cursor(1)}", b"dcb"),
        (f"stop={Cursor(1, 'b')}", b"dc"),
        (f"stop={Cursor(-1, 'a')}&limit=2&backwards=true", b"cb"),
    ],
)
def test_windows(http, query, members):
    http.write("POST", (b"k", b"a", -1), (b"k", b"b", 1), (b"k", b"c", 1), (b"k", b"d", 1))
    assert http.members(b"k", query=query) == members


@pytest.mark.parametrize(
    "query",
    [
        "limit=-1",
        "offset=-1",
        "limit=x",
        "backwards=yes",
        "limit=%zz",
        "a;b",
        "start=1",
        "start=1AeA",
        "offset=0&stop=1A",
        "stop=9221120237041090560A",
    ],
)
def test_bad_queries(http, query):
    assert http.raw(request("GET", b"[]", query)).startswith(b"HTTP/1.1 400")


GOOD = b'{"key":"aw==","score":1,"member":"YQ=="}'


@pytest.mark.parametrize(
    "rest",
    [
        *(b"", b"][]", b",{}]", b",null]", b',{"key":"aw","score":1,"member":""}]'),
        *(b',{"key":"","score":%s,"member":""}]' % score for score in (b'"1"', b"NaN", b"1e999", b"true")),
        pytest.param(b',{"x":' + b"[" * 100_000, id="nested"),
        pytest.param((b"," + GOOD) * MAX_TUPLES + b"]", id="too many"),
    ],
)
def test_a_bad_body_writes_nothing(http, rest):
    reply = http.post("/", content=b"[" + GOOD + rest)
    assert (reply.status_code, reply.json()["code"], reply.json()["description"]) == (400, 400, "Bad Request")
    assert http.members(b"k") == b""


def test_keys_that_are_not_text_stay_apart(http):
    keys = [b"k\xfe", b"k\xff", "k\ufffd".encode()]
    http.write("POST", *((key, b"m", 1) for key in keys))
    records = http.select(*keys).json()["records"]
    assert [b64decode(page[0]["key"]) for page in records.values()] == keys
    assert list(http.select(keys[0]).json()["records"]) == ["k\ufffd"]


def test_an_infinite_score_put_in_redis_is_still_json(http, trio):
    trio[0].client.zadd("k+", {"m": "inf"})
    assert http.select(b"k").json()["records"]["k"][0]["score"] == 1.7976931348623157e308


def test_a_missed_quorum_is_a_500(http, trio):
    with trio[1].killed():
        assert trio[1].address in http.write("POST", (b"k", b"m", 1)).json()["error"]
        with trio[0].killed(), trio[2].killed():
            assert http.select(b"k").status_code == 500
    assert http.write("POST", (b"k", b"m", 1)).status_code == 200


def test_other_methods_and_web_pages_are_refused(http):
    assert [http.request(method, "/").status_code for method in ("PUT", "HEAD", "OPTIONS")] == [404] * 3
    assert http.post("/", content=b"[]", headers={"Origin": "https://example.com"}).status_code == 403


def test_pipelined_requests_are_answered_in_order(http):
    replies = http.raw(b"".join(request("POST", b"[" + b",".join([GOOD] * n) + b"]") for n in (300, 0, 2)))
    assert re.findall(rb'"inserted":(\d+)', replies) == [b"300", b"0", b"2"]


def test_requests_that_share_a_round_get_their_own_answers(http, trio):
    for node in trio:
        node.client.set("bad+", "not a set")
    keys = [b"bad" if n == 7 else b"k%d" % n for n in range(40)]

    def together(requests):
        with ExitStack() as stack:
            connections = [
                stack.enter_context(socket.create_connection(("127.0.0.1", http.port), 60)) for _ in requests
            ]
            for connection, data in zip(connections, requests, strict=True):
                connection.sendall(data)
                connection.shutdown(socket.SHUT_WR)
            return [json.loads(one.makefile("rb").read().partition(b"\r\n\r\n")[2]) for one in connections]

    replies = together([request("POST", tuples_body([(key, b"m", n)])) for n, key in enumerate(keys)])
    assert [reply.get("inserted") for reply in replies] == [None if key == b"bad" else 1 for key in keys]
    replies = together([request("GET", b'["%s"]' % b64encode(key), "coalesce=true") for key in keys])
    scores = [[record["score"] for record in reply.get("records", ())] for reply in replies]
    assert scores == [[] if key == b"bad" else [n] for n, key in enumerate(keys)]


def test_what_http_clients_send(http):
    body = b"[" + GOOD + b"]"
    assert http.post("/", content=iter([body[:9], body[9:]])).json()["inserted"] == 1
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert http.post("/", content=body, headers=offer).json()["inserted"] == 1
    reply = http.raw(b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body), body)
    assert reply.startswith(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200")
    assert json.loads(http.raw(b"GET / HTTP/1.0\r\nContent-Length: 2\r\n\r\n[]").split(b"\r\n")[-1])["records"] == {}


def test_oversized_and_broken_requests_are_refused_with_a_reason(http):
    assert http.post("/", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert http.post("/", content=iter([b" " * 2**20] * 33)).status_code == 413
    assert http.raw(b"GET / HTTP/1.1\r\nX: ", b"x" * 3 * MAX_HEAD_BYTES).startswith(b"HTTP/1.1 431")
    assert http.raw(b"hello\r\n\r\n").startswith(b"HTTP/1.1 400")


def test_token_cap_metrics_and_statsd(nodes):
    with socket.socket(type=socket.SOCK_DGRAM) as statsd:
        statsd.bind(("127.0.0.1", 0))
        statsd.settimeout(60)
        flags = ["-http.token=sesame", "-max.size=1", "-statsd.sample.rate=1", "-prometheus.max.summary.age=5m"]
        flags.append(f"-statsd.address=127.0.0.1:{statsd.getsockname()[1]}")
        with OURS.serve(nodes[0].address, *flags) as server, Client(server) as http:
            assert http.write("POST", (b"k", b"z", 9)).status_code == http.get("/metrics").status_code == 401
            http.headers["Authorization"] = "Bearer sesame"
            http.write("POST", (b"k", b"a", 1), (b"k", b"b", 2))
            assert http.members(b"k") == b"b"
            families = text_string_to_metric_families(http.get("/metrics").text)
            samples = {(s.name, s.labels.get("quantile")): s.value for family in families for s in family.samples}
        assert server.process.returncode == 0
        assert statsd.recv(100) == b"myservice.insert.call.count:1|c"
    assert samples["roshiserver_insert_record_count", None] == 2
    assert samples["roshiserver_select_duration_nanoseconds_count", None] == 1
    assert samples["roshiserver_insert_call_duration_nanoseconds", "0.99"] > 1000


@pytest.mark.thorough
def test_a_hung_cluster_is_passed_by_and_rejoins(trio):
    with OURS.serve(farm_of(*trio), "-redis.read.timeout=1s") as server, Client(server) as http:
        with trio[0].frozen():
            wait_until(lambda: http.write("POST", (b"k", b"a", 1)).is_success, "a write")
            wait_until(lambda: http.select(b"k").is_success, "a select")
        wait_until(lambda: http.select(b"k") and trio[0].client.zcard("k+"), "the repair")


def test_binds_loopback_by_default():
    parser = command.argparse.ArgumentParser()
    command.add_arguments(parser)
    assert parser.parse_args([]).http_address == ("127.0.0.1", 6302)


def test_start_up_errors_are_one_line(http, nodes):
    for flags, message in [
        ([], "-redis.instances is required"),
        ([f"-redis.instances={nodes[0].address}", f"-http.address=127.0.0.1:{http.port}"], "Cannot listen"),
    ]:
        result = subprocess.run([*OURS.server, *flags], capture_output=True, text=True, timeout=60)
        assert result.returncode == 1
        assert re.fullmatch(f"crdt_server: {message}.*\n", result.stderr)
