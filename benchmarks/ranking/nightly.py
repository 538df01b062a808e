"""`cmb train` beside `implicit`, each in a process of its own, from decisions in SQL to lists in Redis."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import connection

from benchmarks.feed.city import City, analyse
from benchmarks.figures import Figure
from benchmarks.loaders.rig import MEASURE, Cost
from benchmarks.ranking.world import World
from benchmarks.servers import progress
from cmb.redis.client import get_bulk_client
from matching.decisions.models import Verdict
from matching.feed.recommendations import PART, Recommendations
from matching.learning.models import TrainingRun
from matching.people.preferences import suit_each_other

FULL_SIZE, QUICK_SIZE = 200_000, 20_000
DECISIONS_EACH = 50
VIEWERS_PER_COPY = 5000
OURS, BASELINE = ("cmb", "train"), ("benchmarks.ranking.implicit_nightly",)


def figures(*, quick: bool) -> Iterator[Figure]:
    """A quick run has no targets: much of its time is start-up, and it needs a tenth of the memory."""
    people = QUICK_SIZE if quick else FULL_SIZE
    progress(f"storing {people:,} people and their decisions")
    city = populate(people)
    progress("cmb train")
    ours = measure(*OURS)
    progress(f"{ours.seconds:.0f} s, {ours.mebibytes:.0f} MiB; now implicit")
    baseline = measure(*BASELINE)
    check(city)
    name = f"Nightly run, {people:,} people and {people * DECISIONS_EACH:,} decisions"
    for figure in (
        Figure.cost(name, "s", ours.seconds, baseline.seconds, times=2),
        Figure.at_most(f"{name}, peak memory", "MiB", ours.mebibytes, 4096, baseline.mebibytes),
    ):
        yield replace(figure, target=None, met=None) if quick else figure
    theirs: Any = get_bulk_client().get("implicit:auc")
    yield Figure(f"{name}, held-out likes", "AUC", TrainingRun.objects.get().auc or 0, float(theirs))


def measure(*command: str) -> Cost:
    return Cost(*map(float, subprocess.check_output([sys.executable, "-c", MEASURE, *command]).split()))


def populate(people: int) -> City:
    """One city, which leaves the most pairs to score."""
    city = City(people, None)
    store_decisions(city, awaiting=True)
    return city


def store_decisions(city: City, *, awaiting: bool = False) -> None:
    """With `awaiting`, every like is fresh and unanswered, which leaves training the most to count."""
    people, random = len(city.traits), np.random.default_rng(0)
    world = World(random, people, "even")
    genders, seeks = city.traits["gender"], city.traits["seeks"]
    sought = {bits: np.flatnonzero(genders & bits) for bits in range(1, 8)}
    with connection.cursor() as cursor:  # Neither side reads these, and keeping them up would take minutes.
        cursor.execute("DROP INDEX decision_history; ALTER TABLE decisions_decision DROP CONSTRAINT decision_pair")
    for first in range(0, people, VIEWERS_PER_COPY):
        rows = np.arange(first, min(first + VIEWERS_PER_COPY, people))
        drawn = [random.choice(sought[seeks[row]], DECISIONS_EACH + 1, replace=False) for row in rows]
        candidates = np.concatenate([some[some != row][:DECISIONS_EACH] for row, some in zip(rows, drawn, strict=True)])
        viewers = rows.repeat(DECISIONS_EACH)
        liked = random.random(len(viewers)) < world.chance_of_like(viewers, candidates)
        columns = (viewers + 1, candidates + 1, np.where(liked, Verdict.LIKE.value, Verdict.PASS.value))
        line = "{}\t{}\t{}\t{}\t" + ("today" if awaiting else "2025-01-01") + "\n"
        lines = "".join(map(line.format, *(column.tolist() for column in (*columns, liked & awaiting)), strict=False))
        statement = "COPY decisions_decision (viewer_id, candidate_id, verdict, awaiting, at) FROM STDIN"
        with connection.connection.cursor() as cursor, cursor.copy(statement) as copy:
            copy.write(lines)
    analyse()


def check(city: City) -> None:
    """Both made full lists, and ours hold only people who suit."""
    run, client = TrainingRun.objects.get(), get_bulk_client()
    if run.version is None or run.lists < 0.99 * city.active.sum():
        raise RuntimeError(f"Training stored {run.lists} lists. {run.reason}")
    for me in city.traits[:100]:
        listed = Recommendations(client, run.version.model_id).read(int(me["id"]))
        suits = suit_each_other(me, city.traits[listed - 1]) & city.active[listed - 1]
        if suits.sum() != PART or client.zcard(f"implicit:{me['id']}") != PART:
            raise RuntimeError(f"A list of member {me['id']} is wrong.")
