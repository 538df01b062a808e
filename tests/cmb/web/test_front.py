"""The front on a real web server."""

import hashlib
import os
import random
import socket
import time
from contextlib import ExitStack, suppress

import httpx
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from benchmarks.servers import free_port, running, wait_until
from cmb.runtime.supervisor import web_command

CONNECTIONS = 60


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    port = free_port()
    command = [*web_command("127.0.0.1", port, 1, CONNECTIONS)[:-1], "tests.cmb.web.echo:application"]
    chosen = {"DJANGO_SETTINGS_MODULE": "cmb.settings", "CMB_DATA_DIR": str(tmp_path_factory.mktemp("front"))}
    with running(command, env=os.environ | chosen):
        wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/", timeout=30), "the front")
        yield port


@pytest.fixture
def http(port):
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30) as client:
        yield client


def half_sent(port, length=100):
    client = socket.create_connection(("127.0.0.1", port), timeout=30)
    client.sendall(b"POST /api/v1/any/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{" % length)
    return client


@pytest.mark.parametrize("size", [0, 10, 300_000])
@pytest.mark.parametrize("has_length", [True, False])
def test_a_body_arrives_whole_with_or_without_a_length(http, size, has_length):
    body = random.Random(size).randbytes(size)
    given = http.patch("/api/v1/any/", content=body if has_length else iter([body[:5], body[5:]])).json()
    assert (given["digest"], given["CONTENT_LENGTH"]) == (hashlib.sha256(body).hexdigest(), str(size))


def test_the_handler_gets_what_a_wsgi_server_would_give(http, port):
    headers = [("Cookie", "a=1"), ("Cookie", "b=2"), ("X-Forwarded-For", "real"), ("X_Forwarded_For", "forged")]
    reply = http.get("/caf%C3%A9/?q=%20", headers=headers)
    expected = {"PATH_INFO": "/café/".encode().decode("latin-1"), "QUERY_STRING": "q=%20", "REMOTE_ADDR": "127.0.0.1"}
    expected |= {"HTTP_HOST": f"127.0.0.1:{port}", "HTTP_COOKIE": "a=1; b=2", "HTTP_X_FORWARDED_FOR": "real"}
    assert {name: reply.json().get(name) for name in expected} == expected
    assert reply.headers.get_list("Set-Cookie") == ["a=1", "b=2"]


def test_a_streamed_reply_arrives_whole(http):
    assert http.get("/long").content == b"".join(bytes([number]) * 2**16 for number in range(64))


@pytest.mark.thorough
def test_stalled_clients_hold_up_nobody_and_are_timed_out(port):
    with ExitStack() as stack:
        stalled = [stack.enter_context(half_sent(port)) for _ in range(40)]
        assert httpx.post(f"http://127.0.0.1:{port}/api/v1/any/", content=b"{}", timeout=30).is_success
        assert {client.recv(12) for client in stalled} == {b"HTTP/1.1 408"}


def test_a_body_that_is_too_large_is_refused_unread(port):
    with half_sent(port, 2**30) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


def test_a_body_that_was_cut_short_does_not_reach_the_handler(port):
    with half_sent(port) as client:
        client.shutdown(socket.SHUT_WR)
        assert client.recv(12) in (b"", b"HTTP/1.1 400")


def test_an_app_adds_a_websocket_route(port):
    with connect(f"ws://127.0.0.1:{port}/shout/", proxy=None) as stream:
        stream.send("hello")
        assert stream.recv(30) == "HELLO"
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{port}/other/", proxy=None)


def opened(port, start=b""):
    client = socket.create_connection(("127.0.0.1", port), timeout=30)
    client.sendall(start)
    return client


def upgraded(port):
    client = opened(
        port,
        b"GET /shout/ HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
    )
    assert client.recv(4096).startswith(b"HTTP/1.1 101")
    return client


def keep_sending(client, piece, *, times, pause=0):
    for _ in range(times):
        client.sendall(piece)
        time.sleep(pause)


def test_an_offer_of_http2_is_passed_over_and_the_body_kept(http):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    for body in (b"", b"{}", bytes(300_000)):
        assert http.post("/", content=body, headers=offer).json()["digest"] == hashlib.sha256(body).hexdigest()
    assert http.request("CONNECT", "/").status_code == 400


def test_a_reply_says_its_length(http):
    reply = http.get("/")
    assert int(reply.headers["Content-Length"]) == len(reply.content)


@pytest.mark.parametrize("headers", [{"Long": "x" * 70_000}, {f"Header{number}": "x" for number in range(101)}])
def test_a_head_that_is_too_large_is_refused(http, headers):
    assert http.get("/", headers=headers).status_code in (400, 431)


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET /", b"x"),
        (b"GET / HTTP/1.1\r\nLong: ", b"x"),
        (b"POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nTrailer: ", b"x"),
        (b"", b"GET /long HTTP/1.1\r\nHost: localhost\r\n\r\n"),
    ],
)
def test_endless_heads_are_cut_off(port, start, piece):
    with opened(port, start) as client, pytest.raises(ConnectionError):
        keep_sending(client, piece * (2**20 // len(piece)), times=32)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET / HTTP/1.1\r\nSlow: ", b"x"),
        (b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", b"\r\n"),
        (b"GET /vast HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", b"\r\n"),
    ],
    ids=["a slow head", "no next request", "a reply that is not read"],
)
def test_a_client_that_only_trickles_is_dropped(port, start, piece):
    with opened(port, start) as client, pytest.raises(ConnectionError):
        keep_sending(client, piece, times=300, pause=0.1)


def test_large_heads_share_a_budget_which_usual_ones_do_not_need(port, http):
    large = {"Long": "x" * 60_000}
    start = b"POST / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 9\r\nLong: %b\r\n\r\n" % (
        b"x" * 60_000
    )
    with ExitStack() as stack:
        for _ in range(3):
            assert stack.enter_context(opened(port, start)).recv(12) == b"HTTP/1.1 100"
        assert http.get("/", headers=large).status_code in (400, 431)
        assert http.get("/").is_success
    wait_until(lambda: http.get("/", headers=large).is_success, "room")


def test_a_large_frame_is_refused_from_its_header(port):
    with upgraded(port) as client:
        client.sendall(b"\x81\xff" + (10**7).to_bytes(8) + bytes(4))
        closing = client.recv(4096)
        assert (closing[0], int.from_bytes(closing[2:4])) == (0x88, 1009)


def test_a_large_message_in_small_frames_is_refused(port):
    with connect(f"ws://127.0.0.1:{port}/shout/", proxy=None) as stream:
        with suppress(ConnectionClosedError):
            stream.send(["x" * 1000] * 5)
        with pytest.raises(ConnectionClosedError, match="1009"):
            stream.recv(30)


@pytest.mark.parametrize(
    ("start", "frame"),
    [(b"\x01\x80" + bytes(4), b"\x00\x80" + bytes(4)), (b"", b"\x89\xfd" + bytes(129))],
    ids=["empty fragments", "pings whose pongs are not read"],
)
def test_frames_that_would_pile_up_end_the_connection(port, start, frame):
    with upgraded(port) as client:
        client.sendall(start)
        with pytest.raises(ConnectionError):
            keep_sending(client, frame * (2**20 // len(frame)), times=64)


def test_connections_past_the_limit_are_told_to_come_back(port):
    with ExitStack() as stack:
        for _ in range(CONNECTIONS):
            with suppress(AssertionError, ConnectionError):  # Those of earlier tests may still count.
                stack.enter_context(upgraded(port))
        with opened(port) as client:
            assert client.recv(4096).startswith(b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 5")
    wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/").is_success, "room")
