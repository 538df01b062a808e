"""Apps that keep dropping their stream and opening it again with their cursor."""

import json
import random
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from benchmarks.faults.clients import App, History, Member
from benchmarks.faults.rig import Rig
from benchmarks.figures import Figure

OPENED = 101


class Follower:
    def __init__(self, url: str, member: Member) -> None:
        self.url, self.member = f"ws{url.removeprefix('http')}/api/v1/stream/", member
        self.cursor: str | None = None
        self.texts: list[str] = []
        self.statuses: Counter[int] = Counter()  # 0 is no answer.

    def run(self, stopping: threading.Event) -> None:
        chance = random.Random(self.member.id)
        while not stopping.is_set():
            self.visit(chance.uniform(1, 1.5))
            stopping.wait(0.2)

    def visit(self, seconds: float) -> None:
        until, status = time.monotonic() + seconds, 0
        with suppress(OSError, WebSocketException), connect(self.url, proxy=None, close_timeout=1) as socket:
            socket.send(json.dumps({"token": self.member.token, "cursor": self.cursor}))
            while True:
                frame = json.loads(socket.recv(until - time.monotonic()))
                if frame["type"] == "changes":
                    status, self.cursor = OPENED, frame["cursor"]
                    self.texts += [one["message"]["text"] for one in frame["results"] if one["type"] == "message"]
        self.statuses[status] += 1


@contextmanager
def _in_background(workers: Sequence[Follower | Writer]) -> Iterator[None]:
    stopping = threading.Event()
    with ThreadPoolExecutor(len(workers)) as pool:
        running = [pool.submit(worker.run, stopping) for worker in workers]
        try:
            yield
        finally:
            stopping.set()
        for one in running:
            one.result()


@contextmanager
def reconnecting(rig: Rig, strangers: list[Member]) -> Iterator[Counter[int]]:
    followers, statuses = [Follower(rig.url, member) for member in strangers], Counter[int]()
    with _in_background(followers):
        yield statuses
    for follower in followers:
        statuses.update(follower.statuses)


class Writer(App):
    def __init__(self, url: str, member: Member, match: str) -> None:
        super().__init__(url, History())
        self.member, self.path = member, f"matches/{match}/messages/"

    def run(self, stopping: threading.Event) -> None:
        while not stopping.wait(0.55):  # Just under the limit on messages.
            text = f"Invented {time.time_ns()}"
            self.ask(self.member, "POST", self.path, {"text": text, "client_id": text})


class Conversation:
    """One person writes through every fault, and both follow."""

    def __init__(self, url: str, one: Member, other: Member) -> None:
        app = App(url, History())
        app.ask(one, "POST", "decisions/", {"profile": other.id, "decision": "like"})
        match = app.ask(other, "POST", "decisions/", {"profile": one.id, "decision": "like"})["match"]["id"]
        self.writer, self.followers = Writer(url, one, match), [Follower(url, one), Follower(url, other)]

    @contextmanager
    def going_on(self) -> Iterator[None]:
        with _in_background([self.writer, *self.followers]):
            yield

    def figures(self) -> Iterator[Figure]:
        stored, path = list[str](), self.writer.path + "?limit=100"
        while path:
            page = self.writer.ask(self.writer.member, "GET", path)
            stored, path = [*(one["text"] for one in reversed(page["results"])), *stored], page["next"]
        for follower in self.followers:
            follower.visit(2)
        yield Figure.at_least("streamed messages", "messages", len(stored), 1)
        yield Figure("streams opened again", "times", sum(one.statuses[OPENED] for one in self.followers))
        wrong = sum(follower.texts != stored for follower in self.followers)
        yield Figure.at_most("streams that lost, repeated or reordered a message", "in all", wrong, 0)
