"""Members who use the API as an app would, repeating what fails, and the history of what they were told."""

import random
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import httpx

PAUSE_SECONDS = 0.03


@dataclass(frozen=True)
class Member:
    id: str
    token: str
    suitable: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Request:
    method: str
    status: int  # 0 is no answer.
    seconds: float

    @property
    def failed(self) -> bool:
        return not 0 < self.status < 500


@dataclass
class History:
    """Acknowledged writes, by public ids."""

    seen: set[tuple[str, str]] = field(default_factory=set)
    decisions: dict[tuple[str, str], str] = field(default_factory=dict)
    blocks: set[tuple[str, str]] = field(default_factory=set)
    messages: set[str] = field(default_factory=set)
    entries: set[tuple[str, str]] = field(default_factory=set)
    matches: set[tuple[frozenset[str], str]] = field(default_factory=set)
    hidden: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    requests: list[Request] = field(default_factory=list)
    cards: Counter[str] = field(default_factory=Counter)
    raffles: list[str] = field(default_factory=list)


class App:
    def __init__(self, url: str, history: History) -> None:
        self.history = history
        self.http = httpx.Client(base_url=f"{url}/api/v1/", timeout=30, trust_env=False)

    def ask(self, member: Member, method: str, path: str, body: object = None) -> Any:
        """The reply's body, or None unless it succeeded."""
        for _ in range(2):
            started = time.monotonic()
            try:
                reply = self.http.request(method, path, json=body, headers={"Authorization": f"Bearer {member.token}"})
            except httpx.TransportError:
                self.history.requests.append(Request(method, 0, time.monotonic() - started))
                continue
            self.history.requests.append(Request(method, reply.status_code, time.monotonic() - started))
            if reply.is_success:
                return reply.json() if reply.content else {}
            if reply.status_code < 500:
                break
        return None


class Visitor(App):
    def __init__(self, url: str, history: History, members: list[Member], seed: int) -> None:
        super().__init__(url, history)
        self.members, self.chance = members, random.Random(seed)

    def run(self, stopping: threading.Event) -> None:
        actions = (self.browse, self.decide, self.write, self.enter, self.block)
        while not stopping.wait(PAUSE_SECONDS):
            self.chance.choices(actions, weights=(8, 8, 5, 3, 1))[0](self.chance.choice(self.members))

    def browse(self, member: Member) -> None:
        allowed = member.suitable - self.history.hidden[member.id]
        shown = [card["id"] for card in (self.ask(member, "GET", "feed/?limit=10") or {}).get("results", [])]
        self.history.cards.update("right" if one in allowed else "wrong" for one in shown)
        if shown and self.ask(member, "POST", "seen/", {"profiles": shown[:1]}) is not None:
            self.history.seen.add((member.id, shown[0]))
            self.history.hidden[member.id].add(shown[0])

    def decide(self, member: Member) -> None:
        decided = self.history.decisions.copy()
        others = [one for one in sorted(member.suitable) if (member.id, one) not in decided]
        if admirers := [one for one in others if decided.get((one, member.id)) == "like"]:
            others = admirers
        if not others:
            return
        other, decision = self.chance.choice(others), self.chance.choice(("like", "like", "like", "pass"))
        if reply := self.ask(member, "POST", "decisions/", {"profile": other, "decision": decision}):
            self.history.decisions[member.id, other] = decision
            self.history.hidden[member.id].add(other)
            if reply["match"]:
                self.history.matches.add((frozenset((member.id, other)), reply["match"]["id"]))

    def write(self, member: Member) -> None:
        if matches := sorted(match for pair, match in self.history.matches.copy() if member.id in pair):
            text = f"{self.chance.getrandbits(64):x}"
            path = f"matches/{self.chance.choice(matches)}/messages/"
            if self.ask(member, "POST", path, {"text": text, "client_id": text}):
                self.history.messages.add(text)

    def enter(self, member: Member) -> None:
        for raffle in self.history.raffles[-1:]:
            if self.ask(member, "POST", f"raffles/{raffle}/entries/", {"trigger": "join"}):
                self.history.entries.add((member.id, raffle))

    def block(self, member: Member) -> None:
        other = self.chance.choice(sorted(member.suitable))
        if self.ask(member, "POST", "blocks/", {"profile": other}) is not None:
            self.history.blocks.add((member.id, other))
            self.history.hidden[member.id].add(other)
            self.history.hidden[other].add(member.id)
