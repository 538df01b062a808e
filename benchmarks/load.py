"""A light HTTP load generator. Each visitor is a generator that yields requests and is sent the replies' bodies."""

import selectors
import socket
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack
from itertools import cycle
from urllib.parse import urlsplit

import msgspec

Visitor = Generator[bytes, bytes, None]


def request(path: str, token: str, body: object = None) -> bytes:
    """A GET, or with a body a POST."""
    head = f" {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
    if body is None:
        return f"GET{head}\r\n".encode()
    content = msgspec.json.encode(body)
    return f"POST{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content


def drive(url: str, visitors: Iterable[Visitor]) -> float:
    """Run the visitors at once, each on a connection of its own, and return the requests per second."""
    address = urlsplit(url)
    with selectors.DefaultSelector() as selector, ExitStack() as stack:
        for visitor in visitors:
            connection = stack.enter_context(socket.create_connection((address.hostname, address.port or 80)))
            selector.register(connection, selectors.EVENT_READ, (connection, visitor, bytearray()))
        started, answered = time.perf_counter(), 0
        for key in selector.get_map().values():
            key.data[0].sendall(next(key.data[1]))
        while selector.get_map():
            ready = selector.select(60)
            if not ready:
                raise TimeoutError("The server has not answered for a minute")
            for key, _ in ready:
                connection, visitor, received = key.data
                if not (chunk := connection.recv(1 << 18)):
                    raise ConnectionError("The server closed a connection")
                received += chunk
                if (body := _take_body(received)) is None:
                    continue
                answered += 1
                try:
                    connection.sendall(visitor.send(body))
                except StopIteration:
                    selector.unregister(connection)
        return answered / (time.perf_counter() - started)


def hammer(url: str, requests: Sequence[bytes], seconds: float, connections: int = 16) -> float:
    """Repeat the requests in turn for some time, and return the requests per second."""
    endless, deadline = cycle(requests), time.perf_counter() + seconds

    def visitor() -> Visitor:
        yield next(endless)
        while time.perf_counter() < deadline:
            yield next(endless)

    return drive(url, [visitor() for _ in range(connections)])


def _take_body(received: bytearray) -> bytes | None:
    end = received.find(b"\r\n\r\n")
    if end < 0:
        return None
    _, _, length = received[:end].lower().partition(b"content-length: ")
    if len(received) < end + 4 + int(length.partition(b"\r")[0] or 0):
        return None
    if received[9:10] != b"2":
        raise RuntimeError(f"A request failed: {bytes(received[:600])!r}")
    body = bytes(received[end + 4 :])
    received.clear()
    return body
