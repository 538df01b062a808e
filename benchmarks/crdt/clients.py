"""What a Python program would use instead of our API."""

import heapq
from collections.abc import Iterable
from http.client import HTTPConnection
from pathlib import Path
from typing import Protocol

import msgspec

from benchmarks.crdt.load import Tuple, tuples_body
from benchmarks.crdt.nodes import Node


class Client(Protocol):
    def insert(self, tuples: Iterable[Tuple], /) -> None: ...
    def select_merged(self, keys: list[bytes], /) -> Iterable[Tuple]: ...


class _Record(msgspec.Struct):
    key: bytes
    member: bytes
    score: float


class _Reply(msgspec.Struct):
    records: list[_Record]


class OverHttp:
    """One kept-alive connection of http.client, which is several times quicker than requests or httpx."""

    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection("127.0.0.1", port)

    def insert(self, tuples: Iterable[Tuple]) -> None:
        self.call("POST", "/", tuples_body(tuples))

    def select_merged(self, keys: list[bytes], limit: int = 10) -> list[Tuple]:
        reply = self.call("GET", f"/?coalesce=true&limit={limit}", msgspec.json.encode(keys))
        return [(item.key, item.member, item.score) for item in msgspec.json.decode(reply, type=_Reply).records]

    def call(self, method: str, url: str, body: bytes) -> bytes:
        self._connection.request(method, url, body)
        response = self._connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"{method} answered {response.status}: {response.read()!r}")
        return response.read()


class ScriptPerTuple:
    """Roshi's approach through redis-py: a pipeline to each cluster, with a script call for each tuple."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes
        for node in nodes:
            self._sha = node.client.script_load(Path(__file__).with_name("one_tuple.lua").read_text())

    def insert(self, tuples: Iterable[Tuple]) -> None:
        calls = [(key + b"+", key + b"-", score, member) for key, member, score in tuples]
        for node in self._nodes:
            self._write(node, calls)

    def select_merged(self, keys: list[bytes]) -> list[Tuple]:
        found = {
            (score, member, key)
            for node in self._nodes
            for key, page in zip(keys, self._read(node, [key + b"+" for key in keys], 9), strict=True)
            for member, score in page
        }
        return [(key, member, score) for score, member, key in heapq.nlargest(10, found)]

    def walk(self) -> None:
        names = list({name for node in self._nodes for name in node.client.scan_iter("*+", count=1000)})
        for at in range(0, len(names), 100):
            batch = names[at : at + 100]
            copies = [list(map(set, self._read(node, batch, -1))) for node in self._nodes]
            wholes = [set.union(*pages) for pages in zip(*copies, strict=True)]
            for node, pages in zip(self._nodes, copies, strict=True):
                missing = [
                    (name, name[:-1] + b"-", score, member)
                    for name, whole, page in zip(batch, wholes, pages, strict=True)
                    for member, score in whole - page
                ]
                self._write(node, missing)

    def _write(self, node: Node, calls: list[tuple[bytes, bytes, float, bytes]]) -> None:
        pipeline = node.client.pipeline(transaction=False)
        for call in calls:
            pipeline.evalsha(self._sha, 2, *call)
        pipeline.execute()

    def _read(self, node: Node, names: list[bytes], last: int) -> list[list[tuple[bytes, float]]]:
        pipeline = node.client.pipeline(transaction=False)
        for name in names:
            pipeline.zrevrange(name, 0, last, withscores=True)
        return list(pipeline.execute())
