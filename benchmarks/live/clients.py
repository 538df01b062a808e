"""Holds every member's stream open, and times messages from their sending until the other person has them."""

import asyncio
import json
import re
import secrets
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched
from statistics import quantiles
from time import perf_counter
from typing import NamedTuple

import psutil
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect as connect_blocking

from benchmarks.load import request
from benchmarks.servers import progress

P99_LIMIT_MS = 100
SENDERS = (2, 4, 8, 16, 32, 64)
WARM_UP_COUPLES = 50
PATIENCE_SECONDS = 30


class Couple(NamedTuple):
    match: str
    sender_token: str
    recipient_token: str


class Line(NamedTuple):
    couple: Couple
    sender: ClientConnection
    recipient: ClientConnection


class Result(NamedTuple):
    kilobytes_each: float
    rate: float
    p99_ms: float
    messages: int


class Sender:
    def __init__(self, port: int) -> None:
        self.port = port

    async def send(self, line: Line, text: str) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


class ChannelsSender(Sender):
    async def send(self, line: Line, text: str) -> None:
        await line.sender.send(json.dumps({"match": line.couple.match, "text": text, "client_id": text}))


class OurSender(Sender):
    _http: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def send(self, line: Line, text: str) -> None:
        reader, writer = self._http = self._http or await asyncio.open_connection("127.0.0.1", self.port)
        path = f"/api/v1/matches/{line.couple.match}/messages/"
        writer.write(request(path, line.couple.sender_token, {"text": text, "client_id": text}))
        head = await reader.readuntil(b"\r\n\r\n")
        if not (head.startswith(b"HTTP/1.1 201") and (length := re.search(rb"content-length: (\d+)", head.lower()))):
            raise RuntimeError(f"A message was refused: {head!r}")
        await reader.readexactly(int(length[1]))

    def close(self) -> None:
        if self._http:
            self._http[1].close()


def _url(port: int) -> str:
    return f"ws://127.0.0.1:{port}/api/v1/stream/"


def answers(port: int) -> bool:
    with suppress(WebSocketException), connect_blocking(_url(port), proxy=None):
        return True
    return False


async def _open(port: int, token: str) -> ClientConnection:
    socket = await connect(_url(port), proxy=None, compression=None, ping_interval=None, open_timeout=PATIENCE_SECONDS)
    await socket.send(json.dumps({"token": token, "cursor": "now"}))
    if json.loads(first := await socket.recv()).get("results") != []:
        raise RuntimeError(f"A stream did not open: {first!r}")
    return socket


async def _open_all(port: int, couples: Sequence[Couple]) -> list[Line]:
    async def line(couple: Couple) -> Line:
        return Line(couple, await _open(port, couple.sender_token), await _open(port, couple.recipient_token))

    return [one for some in batched(couples, 25, strict=False) for one in await asyncio.gather(*map(line, some))]


async def _expect(socket: ClientConnection, text: str) -> None:
    while (frame := json.loads(await socket.recv())).get("type") == "heartbeat":
        pass
    if [change["message"]["text"] for change in frame["results"]] != [text]:
        raise RuntimeError(f"Expected the message {text}, but got {frame}")


async def _talk(sender: Sender, idle: deque[Line], until: float) -> list[float]:
    latencies = []
    while (started := perf_counter()) < until:
        line, text = idle.popleft(), secrets.token_hex(20)
        await sender.send(line, text)
        await _expect(line.recipient, text)
        latencies.append(perf_counter() - started)
        await _expect(line.sender, text)
        idle.append(line)
    sender.close()
    return latencies


async def _round(senders: list[Sender], idle: deque[Line], seconds: float) -> list[float]:
    async with asyncio.timeout(seconds + PATIENCE_SECONDS):
        found = await asyncio.gather(*(_talk(sender, idle, perf_counter() + seconds) for sender in senders))
    return [latency for latencies in found for latency in latencies]


def _memory(pid: int) -> int:
    leader = psutil.Process(pid)
    return sum(one.memory_full_info().uss for one in (leader, *leader.children(recursive=True)))


async def measure(port: int, pid: int, couples: Sequence[Couple], sender: type[Sender], seconds: float) -> Result:
    idle = deque(await _open_all(port, couples[:WARM_UP_COUPLES]))
    messages = len(await _round([sender(port) for _ in range(8)], idle, 2))
    before = _memory(pid)
    idle += await _open_all(port, couples[WARM_UP_COUPLES:])
    kilobytes_each = (_memory(pid) - before) / 1000 / (2 * (len(couples) - WARM_UP_COUPLES))
    progress(f"{kilobytes_each:.1f} KB a connection")
    best = (0.0, 0.0)
    for count in SENDERS:
        started = perf_counter()
        latencies = await _round([sender(port) for _ in range(count)], idle, seconds)
        rate, p99 = (
            len(latencies) / (perf_counter() - started),
            1000 * quantiles(latencies, n=100, method="inclusive")[-1],
        )
        progress(f"{count} senders: {rate:,.0f} messages a second, p99 {p99:.0f} ms")
        messages += len(latencies)
        if p99 < P99_LIMIT_MS:
            best = max(best, (rate, p99))
    for line in idle:
        line.sender.transport.abort()
        line.recipient.transport.abort()
    return Result(kilobytes_each, *best, messages)
