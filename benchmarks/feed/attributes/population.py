"""Invented answers and dealbreakers, and who meets whose by brute force."""

import random
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np

from benchmarks.feed.city import Columns
from matching.people.attributes import declarations, definitions, loading
from matching.people.attributes.packing import layout_of

# How many options each has. The nth option is chosen in proportion to 1/n.
CHOICE = {f"choice_{n}": size for n, size in enumerate([10, 4, 4, 4, 5, 6, 3, 4, 8, 6, 5, 12, 4, 3, 7])}
CHOICES = {"languages": 20, "interests": 30, "pronouns": 6}
NUMBERS = {"height": (100, 250, 171, 10), "children": (0, 12, 0.5, 1)}  # Least, most, mean and deviation.
OPTIONS = {key: [f"option_{n}" for n in range(size)] for key, size in (CHOICE | CHOICES).items()}
ANSWERED = 0.8
# The share of people who set 0 to 5 dealbreakers.
SETTING = [0.3, 0.25, 0.2, 0.12, 0.08, 0.05]

Wishes = dict[str, dict[str, Any]]


def define() -> None:
    tables = [f'[{key}]\nkind = "choice{"s" * (key in CHOICES)}"\noptions = {one}' for key, one in OPTIONS.items()]
    tables += [f'[{key}]\nkind = "number"\nmin = {one[0]}\nmax = {one[1]}' for key, one in NUMBERS.items()]
    loading.load(declarations.read("\n".join(tables).encode()))


def meets(wish: dict[str, Any], answer: Any) -> bool:
    if answer is None:
        return bool(wish["unanswered"])
    if isinstance(answer, int):
        return bool(wish["min"] <= answer <= wish["max"])
    return answer in wish["any_of"] if isinstance(answer, str) else any(one in wish["any_of"] for one in answer)


class Population:
    """Lists are by id less one."""

    def __init__(self, size: int) -> None:
        self.random = random.Random(6)
        self.answers: list[dict[str, Any]] = [{} for _ in range(size)]
        for key in [*OPTIONS, *NUMBERS]:
            for answers, answer in zip(self.answers, self._answers_to(key, size), strict=True):
                if self.random.random() < ANSWERED:
                    answers[key] = answer
        counts = self.random.choices(range(len(SETTING)), SETTING, k=size)
        self.wishes: list[Wishes] = [
            {key: self._wish(key, answers.get(key)) for key in self.random.sample([*OPTIONS, *NUMBERS], count)}
            for answers, count in zip(self.answers, counts, strict=True)
        ]

    def columns(self) -> Columns:
        layout, rows = layout_of(definitions.current()), []
        for answers, wishes in zip(self.answers, self.wishes, strict=True):
            shown = msgspec.json.encode(answers).decode()
            own = {"attributes_json": shown, "shown_attributes_json": shown}
            rows.append(
                own | {"dealbreakers_json": msgspec.json.encode(wishes).decode()} | layout.pack(answers, wishes)
            )
        return {name: np.array([row[name] for row in rows], object) for name in rows[0]}

    def accepts(self, seeker: int, sought: int) -> bool:
        return all(meets(wish, self.answers[sought - 1].get(key)) for key, wish in self.wishes[seeker - 1].items())

    def suiting(self, member: int, among: Iterable[int]) -> list[int]:
        return [one for one in among if self.accepts(member, one) and self.accepts(one, member)]

    def make_rare(self, member: int, among: list[int], wanted: int) -> list[int]:
        """Give them up to five dealbreakers that about `wanted` of these people suit, and return those."""
        willing = [one for one in among if self.accepts(one, member)]
        while True:
            wishes, left = {}, willing
            for key in self.random.sample(list(OPTIONS), 5):
                wish = wishes[key] = {"any_of": [self.random.choice(OPTIONS[key])], "unanswered": False}
                left = [one for one in left if meets(wish, self.answers[one - 1].get(key))]
                if len(left) <= 1.2 * wanted:
                    break
            if 0.8 * wanted <= len(left) <= 1.2 * wanted:
                self.wishes[member - 1] = wishes
                return left

    def _answers_to(self, key: str, size: int) -> list[Any]:
        if key in NUMBERS:
            least, most, mean, deviation = NUMBERS[key]
            return [min(max(round(self.random.gauss(mean, deviation)), least), most) for _ in range(size)]
        weights = list(accumulate(1 / n for n in range(1, len(OPTIONS[key]) + 1)))
        drawn = self.random.choices(OPTIONS[key], cum_weights=weights, k=size * (3 if key in CHOICES else 1))
        return [sorted(set(drawn[n : n + 3])) for n in range(0, len(drawn), 3)] if key in CHOICES else drawn

    def _wish(self, key: str, own: Any) -> dict[str, Any]:
        """People accept their own answer, and each other one more often than not."""
        wish: dict[str, Any] = {"unanswered": self.random.random() < 0.8}
        if key in NUMBERS:
            least, most, mean, deviation = NUMBERS[key]
            low, high = (round(mean + side * deviation * self.random.uniform(0.3, 2)) for side in (-1, 1))
            return wish | {"min": max(low, least), "max": min(high, most)}
        mine = [own] if isinstance(own, str) else own or OPTIONS[key][:1]
        return wish | {"any_of": [one for one in OPTIONS[key] if one in mine or self.random.random() < 0.6]}
