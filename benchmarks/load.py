"""A light HTTP load generator. Each visitor is a generator that yields requests and is sent the replies' bodies."""

import selectors
import socket
import time
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack
from itertools import cycle
from urllib.parse import urlsplit

import msgspec

Visitor = Generator[bytes, bytes]


class BusyError(RuntimeError):
    """The server answered 503."""


def request(path: str, token: str, body: object = None) -> bytes:
    """A GET, or with a body a POST."""
    head = f" {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
    if body is None:
        return f"GET{head}\r\n".encode()
    content = msgspec.json.encode(body)
    return f"POST{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content


def drive(url: str, visitors: Iterable[Visitor]) -> float:
    """Run the visitors at once, each on a connection of its own, and return the requests per second."""
    latencies, seconds = _run(url, [(0, visitor) for visitor in visitors])
    return len(latencies) / seconds


def arrive(url: str, visitors: Iterable[Visitor], per_second: float) -> list[float]:
    """Start visitors at a fixed rate, however the server is coping, and return the seconds that each request took."""
    return _run(url, [(number / per_second, visitor) for number, visitor in enumerate(visitors)])[0]


def hammer(url: str, requests: Sequence[bytes], seconds: float, connections: int = 16) -> float:
    """Repeat the requests in turn for some time, and return the requests per second."""
    endless, deadline = cycle(requests), time.perf_counter() + seconds

    def visitor() -> Visitor:
        yield next(endless)
        while time.perf_counter() < deadline:
            yield next(endless)

    return drive(url, [visitor() for _ in range(connections)])


def _run(url: str, arrivals: Sequence[tuple[float, Visitor]]) -> tuple[list[float], float]:
    address, waiting, latencies = urlsplit(url), deque(arrivals), []
    asked_at: dict[Visitor, float] = {}
    with selectors.DefaultSelector() as selector, ExitStack() as stack:
        started = time.perf_counter()
        while waiting or selector.get_map():
            while waiting and started + waiting[0][0] <= time.perf_counter():
                due, visitor = waiting.popleft()
                connection = stack.enter_context(socket.create_connection((address.hostname, address.port or 80)))
                selector.register(connection, selectors.EVENT_READ, (connection, visitor, bytearray()))
                connection.sendall(next(visitor))
                asked_at[visitor] = started + due  # So that a late start counts against the server.
            ready = selector.select(started + waiting[0][0] - time.perf_counter() if waiting else 60)
            if not ready and not waiting:
                raise TimeoutError("The server has not answered for a minute")
            for key, _ in ready:
                connection, visitor, received = key.data
                if not (chunk := connection.recv(1 << 18)):
                    raise ConnectionError("The server closed a connection")
                received += chunk
                if (body := _take_body(received)) is None:
                    continue
                finished = time.perf_counter()
                latencies.append(finished - asked_at[visitor])
                asked_at[visitor] = finished
                try:
                    connection.sendall(visitor.send(body))
                except StopIteration:
                    selector.unregister(connection)
                    connection.close()
        return latencies, finished - started


def _take_body(received: bytearray) -> bytes | None:
    end = received.find(b"\r\n\r\n")
    if end < 0:
        return None
    _, _, length = received[:end].lower().partition(b"content-length: ")
    if len(received) < end + 4 + int(length.partition(b"\r")[0] or 0):
        return None
    if received[9:10] != b"2":
        error = BusyError if received[9:12] == b"503" else RuntimeError
        raise error(f"A request failed: {bytes(received[:600])!r}")
    body = bytes(received[end + 4 :])
    received.clear()
    return body
