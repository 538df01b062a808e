"""Seeded streams, cut anywhere and sometimes damaged, into the HTTP server and into a connection to Redis."""

import asyncio
import random
import re
import socket
from itertools import pairwise

from crdt.server.http import Connection
from crdt.wire.endpoints import Endpoint
from crdt.wire.link import Call, Link, Pipeline, Timeouts, pack
from crdt.wire.reactors import BlockingLoop

SPLINTERS = [b"\r\n", b"\0", b"-1", b"9" * 30, b"#f\r\n", b"%1\r\n*0\r\n:1\r\n", b"-\xff\r\n", b"Content-Length: 3\r\n"]


def cut(rng, data):
    places = sorted({0, len(data), *(rng.randrange(len(data) + 1) for _ in range(rng.choice([0, 3, 40])))})
    return [data[start:end] for start, end in pairwise(places)]


def damage(rng, data):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data = data[:at] + rng.choice([*SPLINTERS, rng.randbytes(2), b""]) + data[at + rng.choice([0, 1, 9]) :]
    return data


class Transport:
    def __init__(self):
        self.written, self.closed, self.paused, self.ended = b"", False, False, False

    def write(self, data):
        assert not self.closed
        assert not self.ended
        self.written += data

    def write_eof(self):
        self.ended = True

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed

    def pause_reading(self):
        self.paused = True

    def resume_reading(self):
        self.paused = False


def framed(rng, body):
    head = b"POST / HTTP/1.1\r\n" + rng.choice([b"", b"Expect: 100-continue\r\n"])
    head += rng.choice([b"", b"Connection: Upgrade\r\nUpgrade: h2c\r\n"])
    if rng.random() < 0.5:
        return b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body)
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in cut(rng, body))
    return b"%sTransfer-Encoding: chunked\r\n\r\n%s0\r\n\r\n" % (head, chunks)


def echoed(rng, pieces):
    """The statuses and bodies from a server that echoes, now or later, to a client that reads when it likes."""
    transport, later = Transport(), []

    def handle(request, respond):
        later.append(lambda: respond((200, b"", request[3])))
        if rng.random() < 0.5:
            later.pop()()

    def catch_up():
        connection.resume_writing()
        while later:
            later.pop()()

    connection = Connection(handle, set())
    connection.connection_made(transport)
    for piece in pieces:
        if transport.paused or rng.random() < 0.3:
            catch_up()
        if rng.random() < 0.2:
            connection.pause_writing()
        connection.data_received(piece)
    connection.eof_received()
    catch_up()
    assert transport.closed
    connection.connection_lost(None)
    replies, rest = [], transport.written
    while rest:
        head, _, rest = rest.partition(b"\r\n\r\n")
        if (status := int(head[9:12])) != 100:
            size = int(re.search(rb"Content-Length: (\d+)", head)[1])
            replies.append((status, rest[:size]))
            rest = rest[size:]
    return replies


def test_http_framing():
    async def fuzz():
        for seed in range(1500):
            rng = random.Random(seed)
            choices = [b"", b"GET / HTTP/1.1\r\n\r\n", b"0\r\n\r\n", rng.randbytes(50)]
            bodies = rng.choices(choices, k=rng.randint(1, 4))
            stream, right = b"".join(framed(rng, body) for body in bodies), [(200, body) for body in bodies]
            assert echoed(rng, cut(rng, stream)) == right, seed
            replies = echoed(rng, cut(rng, stream + damage(rng, framed(rng, b"last"))))
            assert replies[: len(right)] == right, seed
            assert all(status == 200 for status, _ in replies[:-1]), seed
        assert (
            echoed(rng, [b"GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n" * 2000])
            == [(200, b"")] * 2000
        )

    asyncio.run(fuzz())


def any_reply(rng, depth=0):
    text = rng.choice([b"", b"\r\n+OK\r\n", rng.randbytes(20)])
    choices = [(b":-7\r\n", -7), (b"$-1\r\n", None), (b"#f\r\n", False), (b"$%d\r\n%s\r\n" % (len(text), text), text)]
    if depth < 2 and rng.random() < 0.4:
        items = [any_reply(rng, depth + 1) for _ in range(rng.randrange(4))]
        return b"*%d\r\n" % len(items) + b"".join(raw for raw, _ in items), [value for _, value in items]
    return rng.choice(choices)


def outcomes(path, widths, pieces):
    """Of calls of so many commands each, to a server that sends these pieces and goes away."""
    loop, finished, ping = BlockingLoop(), [], pack(("PING",))
    link = Link(Endpoint(str(path), None), loop, Timeouts(60, 60, 60))
    calls = [Call(Pipeline.of([ping] * width) if width > 1 else ping, finished.append) for width in widths]
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        for call in calls:
            link.send(call)
        server, _ = listener.accept()
    path.unlink()
    with server:
        loop.turn(0)
        server.recv(65536)
        for piece in [b"+PONG\r\n", *pieces]:
            if link.busy:
                server.sendall(piece)
                loop.turn(0)
    loop.turn(0)
    assert finished == calls  # each once, in order
    link.retire()
    return [call.reply if call.error is None else "error" for call in calls]


def test_redis_replies(tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "r"
    for seed in range(600):
        rng = random.Random(seed)
        widths, stream, right = rng.choices([1, 1, 3], k=rng.randint(1, 4)), b"", []
        for width in widths:
            replies = [(b"-ERR no\r\n", "error") if rng.random() < 0.1 else any_reply(rng) for _ in range(width)]
            stream += b"".join(raw for raw, _ in replies)
            values = [value for _, value in replies]
            right.append("error" if "error" in values else values if width > 1 else values[0])
        assert outcomes(path, widths, cut(rng, stream)) == right, seed
        damaged = stream + damage(rng, any_reply(rng)[0])
        assert outcomes(path, [*widths, 1, 3], cut(rng, damaged))[:-2] == right, seed
