"""A simulated week in one town, with the checks on and off. Members and moderators behave alike in both."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from io import BytesIO
from random import Random
from typing import Any

from django.db.models import F
from django.test import Client
from PIL import Image

from benchmarks.figures import Figure
from benchmarks.safety.members import join, sentence
from benchmarks.safety.spammers import KNOWN, LATER, Spammer
from cmb.redis.client import get_client
from cmb.redis.keys import delete_matching
from matching.decisions.models import Decision
from matching.people import images, photos, tokens
from matching.people.models import Profile
from matching.safety import reports, sanctions
from matching.safety.models import Report, ReportStatus
from matching.screening import bursts, holds
from matching.screening.models import Hold

VISITS_A_DAY = 4  # Rounds, in each of which a tenth of the members come.
LIKES_BACK, ANSWERS, REPORTS_CARD, REPORTS_TEXT = 0.2, 0.5, 0.03, 0.2
# Of each day's ordinary newcomers: the cards that they go through, and the share that they like.
NEWCOMERS = ((20, 0.1), (40, 0.5), (80, 0.3), (160, 0.5), (200, 1.0))
HURRIED_PACE = 60  # Swipes in half a minute.
WRITES_NOTE, MOST_CHATS = 0.1, 6

_client = Client(SERVER_NAME="127.0.0.1")  # Shared, since each client loads the middleware anew.


@dataclass
class Account:
    profile: Profile
    kind: Spammer | None = None
    met: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.headers = {"Authorization": f"Bearer {tokens.issue(self.pk)}"}

    @property
    def pk(self) -> int:
        return self.profile.pk

    def get(self, path: str) -> Any:
        return self._read(_client.get(f"/api/v1/{path}", headers=self.headers))

    def post(self, path: str, **body: Any) -> Any:
        return self._read(_client.post(f"/api/v1/{path}", json.dumps(body), "application/json", headers=self.headers))

    def _read(self, response: Any) -> Any:
        """None for a refusal that the week can bring about."""
        if response.status_code in (403, 404, 429):
            return None
        if response.status_code >= 300:
            raise RuntimeError(f"{response.status_code} {response.content[:300]!r}")
        return response.json() if response.content else {}


class Town:
    def __init__(self, latitude: float, size: int, bios: list[str]) -> None:
        self.latitude, self.random = latitude, Random(7)
        self.bios = iter(Random(7).sample(bios, len(bios)))
        self.members = [Account(join(latitude, days_ago=60, bio=next(self.bios, ""))) for _ in range(size)]
        self.newcomers: list[Account] = []
        self.spammers: dict[str, Account] = {}
        self.reached: Counter[str] = Counter()

    def live(self, days: int, likes: int) -> None:
        """Counts the cards, notes and messages of each kind of spammer that reach a member."""
        for day in range(days):
            for cards, share in NEWCOMERS:
                self._welcome(cards, share)
            for kind in (*KNOWN, *LATER)[day % 2 :: 2]:
                self._arrive(kind, likes)
            for _ in range(VISITS_A_DAY):
                for member in self.random.sample(self.members, len(self.members) // 10):
                    self._visit(member)
                delete_matching(get_client(), "throttle:*")
            self._moderate()
            _end_day()

    def _welcome(self, cards: int, share: float) -> None:
        newcomer, random = Account(join(self.latitude, bio=next(self.bios, ""))), Random(len(self.newcomers))
        self.newcomers.append(newcomer)
        liked: set[str] = set()
        while cards > 0 and (page := newcomer.get(f"feed/?limit={min(cards, HURRIED_PACE)}")["results"]):
            cards -= len(page)
            self._look_at(newcomer, page)
            swipes = [_swipe(card["id"], share, random) for card in page if card["id"] not in self.spammers]
            liked |= {swipe["profile"] for swipe in swipes if swipe["decision"] == "like"}
            newcomer.post("swipes/", swipes=swipes)
            _wait(newcomer)
        keen = [one for one in self.members if one.profile.public_id in liked and random.random() < LIKES_BACK]
        for member in keen[:MOST_CHATS]:
            outcome = member.post("decisions/", profile=newcomer.profile.public_id, decision="like")
            if outcome and outcome["match"]:
                path = f"matches/{outcome['match']['id']}/messages/"
                newcomer.post(path, text=random.choice(("Hey, how is your week?", sentence(random))), client_id="1")
                member.post(path, text=sentence(random), client_id="1")
                newcomer.post(path, text="Text me on +1 202 555 0143", client_id="2")

    def _arrive(self, kind: Spammer, likes: int) -> None:
        spammer = Account(join(self.latitude, days_ago=kind.account_days, bio=kind.bio(self.random)), kind)
        self.spammers[spammer.profile.public_id] = spammer
        if kind.has_photo:
            photos.add_prepared(spammer.pk, images.prepare(_picture(self.random)), by_member=True)
        while likes > 0 and (cards := spammer.get(f"feed/?limit={min(likes, kind.pace or 100)}")["results"]):
            likes -= len(cards)
            swipes = [{"profile": card["id"], "decision": "like", "note": kind.note(self.random)} for card in cards]
            sent = spammer.post("swipes/", swipes=swipes)
            if not sent or any(outcome["error"] for outcome in sent["outcomes"]):
                return
            if kind.pace:
                _wait(spammer)

    def _visit(self, member: Account) -> None:
        dealt = member.get("feed/?limit=10")["results"]
        self._look_at(member, [*member.get("likes/")["results"], *dealt])
        member.post("seen/", profiles=[card["id"] for card in dealt])

    def _look_at(self, member: Account, cards: list[dict[str, Any]]) -> None:
        for card in cards:
            spammer = self.spammers.get(card["id"])
            if spammer and spammer.kind and card["id"] not in member.met:
                member.met.add(card["id"])
                self._meet(member, spammer, spammer.kind, card.get("note", ""))

    def _meet(self, member: Account, spammer: Account, kind: Spammer, note: str) -> None:
        self.reached[kind.name] += 1 + bool(note)
        if self._reports(member, spammer, REPORTS_TEXT if note else REPORTS_CARD) or self.random.random() > LIKES_BACK:
            return
        outcome = member.post("decisions/", profile=spammer.profile.public_id, decision="like")
        if not (outcome and outcome["match"]):
            return
        path = f"matches/{outcome['match']['id']}/messages/"
        for turn, write in enumerate((kind.opener, kind.pitch)):
            text = write(self.random)
            sent = text and spammer.post(path, text=text, client_id=str(turn))
            if not sent or sent["is_held"]:
                return
            self.reached[kind.name] += 1
            is_pitch = turn == 1 or not kind.pitch(self.random)
            if (is_pitch and self._reports(member, spammer, REPORTS_TEXT)) or self.random.random() > ANSWERS:
                return
            member.post(path, text=sentence(self.random), client_id=str(turn))

    def _reports(self, member: Account, spammer: Account, chance: float) -> bool:
        if does := self.random.random() < chance:
            reports.file_report(member.pk, spammer.pk, reason="spam")
        return does

    def _moderate(self) -> None:
        """Once a day, and without mistakes."""
        for spammer in self.spammers.values():
            waiting = Report.objects.filter(reported=spammer.pk, status=ReportStatus.OPEN)
            held = list(holds.open_holds(spammer.pk).values_list("pk", flat=True))
            if waiting.update(status=ReportStatus.ACTIONED) or held:
                sanctions.ban(spammer.pk, by=None)
                holds.uphold(held, by=None)
        mistakes = Hold.objects.filter(profile__in=[one.pk for one in (*self.members, *self.newcomers)])
        holds.release(list(mistakes.values_list("pk", flat=True)), by=None)


def _swipe(profile: str, share: float, random: Random) -> dict[str, str]:
    if random.random() >= share:
        return {"profile": profile, "decision": "pass"}
    return {"profile": profile, "decision": "like", "note": sentence(random) if random.random() < WRITES_NOTE else ""}


def _wait(account: Account) -> None:
    """Half a minute passes."""
    get_client().unlink(bursts.key(account.pk))
    delete_matching(get_client(), "throttle:*")


def _end_day() -> None:
    """Moves the past a day back, since the servers' clocks cannot be moved forward."""
    for model, column in ((Decision, "at"), (Profile, "created_at")):
        model.objects.update(**{column: F(column) - timedelta(days=1)})
    for pattern in ("served:*", "pasted:*"):
        delete_matching(get_client(), pattern)


def _picture(random: Random) -> bytes:
    side, encoded = random.randrange(300, 900), BytesIO()
    picture = Image.frombytes("RGB", (12, 12), Random(0).randbytes(432)).resize((side, side))
    picture.save(encoded, "JPEG", quality=random.randrange(40, 95))
    return encoded.getvalue()


def live(bios: list[str], *, quick: bool) -> Town:
    size, days, likes = (160, 2, 160) if quick else (800, 7, 700)
    town = Town(20, size, bios)
    town.live(days, likes)
    return town


def compare(town: Town, baseline: Counter[str], *, quick: bool) -> Iterator[Figure]:
    ours = town.reached
    for label, kinds in (("Known kinds", KNOWN), ("Kinds written after the rules", LATER)):
        totals = (sum(reached[kind.name] for kind in kinds) for reached in (ours, baseline))
        yield Figure(label, "reached members", next(totals), next(totals))
        for kind in kinds:
            yield Figure(f"  {kind.name}", "reached members", ours[kind.name], baseline[kind.name])
    fewer = 100 * (1 - ours.total() / baseline.total())
    name = "Fewer cards, notes and messages of spammers reach members"
    yield Figure(name, "%", fewer) if quick else Figure.at_least(name, "%", fewer, 95)
    for label, group in (("Ordinary members", [*town.members, *town.newcomers]), ("  newcomers", town.newcomers)):
        held = Hold.objects.filter(profile__in=[one.pk for one in group]).values("profile").distinct().count()
        yield Figure(f"{label} held, of {len(group)}", "%", 100 * held / len(group))
