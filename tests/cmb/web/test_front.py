"""The front on a real granian."""

import hashlib
import os
import random
import socket
from contextlib import ExitStack

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.servers import free_port, running, wait_until
from cmb.runtime.supervisor import web_command


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    port = free_port()
    command = [*web_command("127.0.0.1", port, 1)[:-1], "tests.cmb.web.echo:application"]
    chosen = {"DJANGO_SETTINGS_MODULE": "cmb.settings", "CMB_DATA_DIR": str(tmp_path_factory.mktemp("front"))}
    with running(command, env=os.environ | chosen):
        wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/", timeout=30), "the front")
        yield port


@pytest.fixture(params=["HTTP/1.1", "HTTP/2"])
def http(request, port):
    is_old = request.param == "HTTP/1.1"
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", http1=is_old, http2=not is_old, timeout=30) as client:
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
