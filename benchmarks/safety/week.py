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
from django.test import Client, override_settings
from PIL import Image

from benchmarks.figures import Figure
from benchmarks.safety.members import join, sentence
from benchmarks.safety.spammers import KNOWN, LATER, Spammer
from benchmarks.servers import progress
from cmb.redis.client import get_client
from cmb.redis.keys import delete_matching
from matching.decisions.models import Decision
from matching.people import images, photos, tokens
from matching.people.models import Profile
from matching.safety import reports, sanctions
from matching.safety.models import Report, ReportStatus
from matching.screening import holds
from matching.screening.models import BarredPhoto, Fingerprint, Hold, HoldStatus

VISITS_A_DAY = 4  # Rounds, in each of which a tenth of the members come.
LIKES_BACK, ANSWERS, REPORTS_CARD, REPORTS_TEXT = 0.2, 0.5, 0.03, 0.2


@dataclass
class Account:
    profile: Profile
    kind: Spammer | None = None
    met: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.client = Client(SERVER_NAME="127.0.0.1", headers={"Authorization": f"Bearer {tokens.issue(self.pk)}"})

    @property
    def pk(self) -> int:
        return self.profile.pk

    def get(self, path: str) -> Any:
        return self._read(self.client.get(f"/api/v1/{path}"))

    def post(self, path: str, **body: Any) -> Any:
        return self._read(self.client.post(f"/api/v1/{path}", json.dumps(body), "application/json"))

    def _read(self, response: Any) -> Any:
        """None for a refusal that the week can bring about."""
        if response.status_code in (403, 404, 429):
            return None
        if response.status_code >= 300:
            raise RuntimeError(f"{response.status_code} {response.content[:300]!r}")
        return response.json() if response.content else {}


class Town:
    def __init__(self, latitude: float, size: int) -> None:
        self.latitude, self.random = latitude, Random(7)
        self.members = [Account(join(latitude, days_ago=60)) for _ in range(size)]
        self.spammers: dict[str, Account] = {}
        self.reached: Counter[str] = Counter()

    def live(self, days: int, likes: int) -> Counter[str]:
        """How many cards, notes and messages of each kind of spammer reached a member."""
        for day in range(days):
            for kind in (*KNOWN, *LATER)[day % 2 :: 2]:
                self._arrive(kind, likes)
            for _ in range(VISITS_A_DAY):
                for member in self.random.sample(self.members, len(self.members) // 10):
                    self._visit(member)
                delete_matching(get_client(), "throttle:*")
            self._moderate()
            _end_day()
        return self.reached

    def _arrive(self, kind: Spammer, likes: int) -> None:
        spammer = Account(join(self.latitude, bio=kind.bio(self.random)), kind)
        self.spammers[spammer.profile.public_id] = spammer
        if kind.has_photo:
            photos.add_prepared(spammer.pk, images.prepare(_picture(self.random)), by_member=True)
        while likes > 0 and (cards := spammer.get(f"feed/?limit={min(likes, 100)}")["results"]):
            likes -= len(cards)
            swipes = [{"profile": card["id"], "decision": "like", "note": kind.note(self.random)} for card in cards]
            sent = spammer.post("swipes/", swipes=swipes)
            if not sent or any(outcome["error"] for outcome in sent["outcomes"]):
                return

    def _visit(self, member: Account) -> None:
        dealt = member.get("feed/?limit=10")["results"]
        for card in [*member.get("likes/")["results"], *dealt]:
            spammer = self.spammers.get(card["id"])
            if spammer and spammer.kind and card["id"] not in member.met:
                member.met.add(card["id"])
                self._meet(member, spammer, spammer.kind, card.get("note", ""))
        member.post("seen/", profiles=[card["id"] for card in dealt])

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
        if Hold.objects.filter(status=HoldStatus.OPEN, profile__in=[one.pk for one in self.members]).exists():
            raise RuntimeError("An ordinary member was held")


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


def compare(checks: list[str], *, quick: bool) -> Iterator[Figure]:
    size, days, likes = (100, 3, 50) if quick else (800, 7, 700)
    progress("a week with the checks on")
    ours = Town(20, size).live(days, likes)
    for model in (Fingerprint, BarredPhoto):
        model.objects.all().delete()
    progress("a week with the checks off")
    with override_settings(CHECKS_OFF=checks, LIKES_CEILING=0, CARDS_CEILING=0):
        baseline = Town(40, size).live(days, likes)
    for label, kinds in (("Known kinds", KNOWN), ("Kinds written after the rules", LATER)):
        totals = (sum(reached[kind.name] for kind in kinds) for reached in (ours, baseline))
        yield Figure(label, "reached members", next(totals), next(totals))
        for kind in kinds:
            yield Figure(f"  {kind.name}", "reached members", ours[kind.name], baseline[kind.name])
    fewer = 100 * (1 - ours.total() / baseline.total())
    name = "Fewer cards, notes and messages of spammers reach members"
    yield Figure(name, "%", fewer) if quick else Figure.at_least(name, "%", fewer, 95)
