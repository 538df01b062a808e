"""One running service, and the measurements taken of it. Every reply is checked against brute force."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from typing import Any

import msgspec
import numpy as np

from benchmarks.feed.attributes import postgres_alone
from benchmarks.feed.attributes.population import SETTING, Population, define
from benchmarks.feed.city import LIST_LENGTH, MEASURED, City, Member, analyse, pk_of
from benchmarks.feed.contest import OURS, PAGE, VISIT, Contest
from benchmarks.figures import Figure
from benchmarks.load import Visitor, drive, request
from benchmarks.ranking import nightly
from benchmarks.scale.storing import copy_into
from benchmarks.servers import running, web_server
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Verdict
from matching.feed import blend, history
from matching.feed.deck import Deck
from matching.feed.recommendations import Recommendations
from matching.learning.models import TrainingRun
from matching.people import tokens
from matching.people.preferences import suit_each_other
from matching.people.services import update_profile

RARE_MEMBERS = 6


class Service:
    def __init__(self, people: int, density: Path | None, with_attributes: bool, servers: ExitStack) -> None:
        self.people, self.population = people, None
        if with_attributes:
            define()
            self.population = Population(people)
        self.city = City(people, density, more=self.population.columns() if self.population else None)
        self.members: list[Member] = []
        self.serving = servers.enter_context(ExitStack())

    def redis_bytes_each(self) -> float:
        client: Any = get_bulk_client()
        return float(sum(client.memory_usage(key, samples=0) for key in client.scan_iter(count=5000)) / self.people)

    def choose_visitors(self) -> list[int]:
        """Two with each number of dealbreakers, whom enough people suit for a whole visit."""
        assert self.population
        chosen: list[int] = []
        for count in range(len(SETTING)):
            setting = (pk for pk in range(1, MEASURED + 1) if len(self.population.wishes[pk - 1]) == count)
            able = (pk for pk in setting if len(self._suiting(pk)) > 1.2 * VISIT)
            chosen += next(able), next(able)
        return chosen

    def admit(self, visitors: list[int]) -> None:
        """Every other one has a model's list. The rest are dealt from nearby alone."""
        # Analysed while empty, the table would be scanned whole for each card, and that would be all that is timed.
        others = np.arange(MEASURED + 1, self.people + 1)
        seen = {"viewer_id": others, "candidate_id": np.roll(others, 1), "verdict": np.full(len(others), Verdict.SEEN)}
        copy_into("decisions_decision", seen | {"at": np.full(len(others), "2025-01-01")})
        analyse()
        for number, pk in enumerate(visitors):
            self.members.append(member := self._member(pk, self._suiting(pk)))
            if number % 2:
                listed = self.city.random.permutation(sorted(member.showable))[:LIST_LENGTH]
                blend.replace_lists(self.city.models[0], [(pk, listed.tolist())])
        self.serving.enter_context(running([sys.executable, "-m", "cmb", "worker"]))
        self.url = self.serving.enter_context(web_server())

    def visits(self) -> float:
        return 1000 * PAGE / Contest(self.url, 0, 1).visits(OURS, self.members)

    def rare_wishes(self, rounds: int) -> list[Figure]:
        assert self.population
        unused = (pk for pk in range(MEASURED, 0, -1) if all(pk != member.pk for member in self.members))
        rare, lonely = list[Member](), list[Member]()
        for members, wanted in ((rare, self.people // 1000), (lonely, 0)):
            for _, pk in zip(range(RARE_MEMBERS), unused, strict=False):
                members.append(self._member(pk, self.population.make_rare(pk, self._plainly_suiting(pk), wanted)))
                # The whole city shares one bio, for which screening would hold whoever edits their profile.
                update_profile(pk, bio="", dealbreakers=self.population.wishes[pk - 1])
        postgres_alone.store(self.population, [member.pk for member in rare + lonely])
        (first, _), theirs = self._race(rare, rounds)
        (empty, repeat), their_empty = self._race(lonely, rounds)
        return [
            Figure.cost("First feed when 1 in 1,000 suits, against PostgreSQL alone", "ms", first, theirs, times=3),
            Figure.cost("First feed when nobody suits, against PostgreSQL alone", "ms", empty, their_empty, times=2),
            Figure.cost("The request after it, against PostgreSQL alone", "ms", repeat, their_empty, times=2),
        ]

    def prepare_night(self) -> None:
        self.serving.close()
        nightly.store_decisions(self.city)

    def compile_loops(self) -> None:
        self.prepare_night()
        nightly.measure(*nightly.OURS, "--force")

    def night(self) -> float:
        seconds = nightly.measure(*nightly.OURS).seconds
        run = TrainingRun.objects.latest("pk")
        if run.version is None or run.lists < 0.9 * self.city.active.sum():
            raise RuntimeError(f"Training stored {run.lists} lists. {run.reason}")
        for pk in (member.pk for member in self.members):
            listed = Recommendations(get_bulk_client(), run.version.model_id).read(pk).tolist()
            if not listed or not set(listed) <= set(self._suiting(pk)):
                raise RuntimeError(f"The list of member {pk} is wrong.")
        return float(seconds)

    def _race(self, members: Sequence[Member], rounds: int) -> tuple[tuple[float, float], float]:
        """Our first request and the next, and the better of the baseline's plans for each member. Medians of means."""
        results = []
        for _ in range(1 + rounds):
            history.forget_filters(get_bulk_client(), [member.pk for member in members])
            times = [self._requests_of(member) for member in members]
            results.append([mean(column) for column in zip(*times, strict=True)])
        first, repeat, theirs = map(median, zip(*results[1:], strict=True))
        return (first, repeat), theirs

    def _requests_of(self, member: Member) -> tuple[float, float, float]:
        assert self.population
        shape = f"gender={self.city.traits['seeks'][member.pk - 1]}&wishes={len(self.population.wishes[member.pk - 1])}"
        theirs = min(self._time(f"{OURS}/rare/feed/?plan={plan}&{shape}", member) for plan in postgres_alone.PLANS)
        Deck(get_bulk_client(), member.pk).discard()
        first, repeat = (self._time(f"{OURS}/feed/?limit={PAGE}", member) for _ in range(2))
        return first, repeat, theirs

    def _time(self, path: str, member: Member) -> float:
        def visit() -> Visitor:
            shown = set(map(pk_of, msgspec.json.decode((yield request(path, member.token)))["results"]))
            if len(shown) != min(PAGE, len(member.showable)) or not shown <= member.showable:
                raise RuntimeError(f"{path} gave member {member.pk} a wrong page")

        return 1000 / drive(self.url, [visit()])

    def _member(self, pk: int, suiting: list[int]) -> Member:
        return Member(pk, tokens.issue(pk), [], np.empty(0, np.int64), set(suiting))

    def _plainly_suiting(self, pk: int) -> list[int]:
        traits = self.city.traits
        return list(traits["id"][suit_each_other(traits[pk - 1], traits) & self.city.active].tolist())

    def _suiting(self, pk: int) -> list[int]:
        plainly = self._plainly_suiting(pk)
        return self.population.suiting(pk, plainly) if self.population else plainly
