"""Requests in Roshi's protocol, and a client that costs little beside the server that it measures."""

import selectors
import socket
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from time import perf_counter

import msgspec
from httptools import HttpResponseParser

Tuple = tuple[bytes, bytes, float]  # key, member, score


def tuples_body(tuples: Iterable[Tuple]) -> bytes:
    return msgspec.json.encode([{"key": key, "score": score, "member": member} for key, member, score in tuples])


def request(method: str, body: bytes, query: str = "") -> bytes:
    return f"{method} /?{query} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


class _Client:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.parser = HttpResponseParser(self)
        self.complete = False
        self.index = 0

    def on_message_complete(self) -> None:
        self.complete = True


def drive(
    port: int, requests: Sequence[bytes], clients: int, before: Mapping[int, Callable[[], object]] | None = None
) -> list[int]:
    """Sends the requests over several connections, and returns their statuses. `before[n]` runs before the nth."""
    statuses = [0] * len(requests)
    remaining, before = enumerate(requests), before or {}
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())

        def send_next(client: _Client) -> None:
            if (following := next(remaining, None)) is None:
                selector.unregister(client.connection)
                return
            client.index, client.complete = following[0], False
            if client.index in before:
                before[client.index]()
            client.connection.sendall(following[1])

        for _ in range(clients):
            client = _Client(stack.enter_context(socket.create_connection(("127.0.0.1", port))))
            selector.register(client.connection, selectors.EVENT_READ, client)
            send_next(client)
        while selector.get_map():
            if not (events := selector.select(60)):
                raise TimeoutError("The server stopped answering.")
            for key, _ in events:
                client = key.data
                if not (data := client.connection.recv(65536)):
                    raise ConnectionError("The server closed a connection.")
                client.parser.feed_data(data)
                if client.complete:
                    statuses[client.index] = client.parser.get_status_code()
                    send_next(client)
    return statuses


def arrive(port: int, requests: Sequence[bytes], clients: int, per_second: float) -> list[float]:
    """Sends at a fixed rate, and returns each request's seconds from when it was due, so that queueing counts."""
    latencies: list[float] = []
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.SelectSelector())  # the others round a timeout up to milliseconds
        idle = deque(
            _Client(stack.enter_context(socket.create_connection(("127.0.0.1", port)))) for _ in range(clients)
        )
        for client in idle:
            selector.register(client.connection, selectors.EVENT_READ, client)
        began, sent = perf_counter(), 0
        while len(latencies) < len(requests):
            while idle and sent < len(requests) and began + sent / per_second <= perf_counter():
                client = idle.popleft()
                client.index, client.complete, sent = sent, False, sent + 1
                client.connection.sendall(requests[client.index])
            sending = idle and sent < len(requests)
            events = selector.select(began + sent / per_second - perf_counter() if sending else 60)
            if not events and not sending:
                raise TimeoutError("The server stopped answering.")
            for key, _ in events:
                client = key.data
                if not (data := client.connection.recv(65536)):
                    raise ConnectionError("The server closed a connection.")
                client.parser.feed_data(data)
                if client.complete:
                    if client.parser.get_status_code() != 200:
                        raise RuntimeError("A request failed.")
                    latencies.append(perf_counter() - began - client.index / per_second)
                    idle.append(client)
    return latencies
