"""A training run: learn from the stored decisions, test on those held out, and switch the result in if it passes."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from cmb.redis.client import get_bulk_client
from matching.feed.models import Recommender
from matching.learning import versions
from matching.learning.everyone import rank_everyone
from matching.learning.market import Market
from matching.learning.models import TRAINED_MODEL, TrainingRun, Version
from matching.learning.numeric.choices import Choices
from matching.learning.numeric.evaluation import auc, beats_chance
from matching.learning.numeric.newton import WIDTH
from matching.learning.numeric.rankers import RECORD
from matching.learning.numeric.tastes import APPEAL, TASTE, Tastes, fit
from matching.learning.rankers import read_records
from matching.learning.records import learn_friend_weight, make_records
from matching.learning.vectors import VectorTable

FEWEST_DECISIONS = 100
# To take cards away from other models.
FEWEST_PER_PERSON = 2
# Pairs are held out by a fixed hash, so the live version has not learned from them either.
HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 100_000
# The same decisions may give a slightly different AUC, as sums are made in another order.
AUC_ROUNDING = 0.0005
RUNS_KEPT = 400
LONGEST_RUN = timedelta(hours=12)

Outcome = TrainingRun.Outcome


def train(*, force: bool = False) -> TrainingRun:
    """With `force`, the result goes live whatever it scores. Otherwise lists may be renewed from the live version."""
    _tidy_history()
    run = TrainingRun.objects.create()
    try:
        _train(run, force)
    except BaseException as error:
        run.outcome, run.reason = Outcome.FAILED, repr(error)
        raise
    finally:
        run.finished_at = timezone.now()
        run.save()
    return run


def _train(run: TrainingRun, force: bool) -> None:
    if Recommender.objects.filter(name=TRAINED_MODEL, retired=True).exists():
        run.outcome, run.reason = Outcome.RETIRED, "Staff have retired the trained model."
        return
    market = Market.read()
    run.decisions, run.people = len(market.choices), len(market.town.ids)
    live = versions.serving().filter(model__name=TRAINED_MODEL).first()
    run.outcome, run.reason = _learn(run, market, live, force)
    if version := run.version or live:
        run.lists = rank_everyone(version, market)


def _learn(run: TrainingRun, market: Market, live: Version | None, force: bool) -> tuple[Outcome, str]:
    if not run.decisions or not run.people:
        return Outcome.TOO_LITTLE, "There are no likes or passes, or no active members."
    if not force and run.decisions < (fewest := _fewest_decisions(run.people, live)):
        return Outcome.TOO_LITTLE, f"Training needs {fewest:,} likes and passes; there are {run.decisions:,}."
    share = min(HELD_OUT_SHARE, MOST_HELD_OUT / run.decisions)
    hashes = market.choices.pair_hashes()
    tastes = fit(market.choices[hashes >= share], market.size)
    held = market.choices[hashes < min(share, live.parameters["held_out"] if live else 1)]
    logits = tastes.logits(held.viewers, held.candidates)
    run.auc, run.live_auc = auc(logits, held.liked), _auc_of(live, held) if live else None
    if not force:
        if run.live_auc is not None and (run.auc or 0) < run.live_auc - AUC_ROUNDING:
            return Outcome.WORSE, "The live version predicts held-out decisions better, so it stays."
        # How readily someone likes says nothing about whom to show them.
        if not beats_chance(logits - tastes.taste[held.viewers, 0], held.liked):
            return Outcome.TOO_LITTLE, f"It ranks {len(held):,} held-out decisions no better than chance."
    run.version = _publish(market, tastes, share, learn_friend_weight(held, logits))
    return Outcome.LIVE, "Forced." if force else ""


def _fewest_decisions(people: int, live: Version | None) -> int:
    rivals = Recommender.objects.filter(retired=False, weight__gt=0).exclude(name=TRAINED_MODEL)
    return max(FEWEST_DECISIONS, FEWEST_PER_PERSON * people if not live and rivals.exists() else 0)


def _auc_of(version: Version, held: Choices) -> float | None:
    tastes, appeals = read_records(version, held.viewers)[:, TASTE], read_records(version, held.candidates)[:, APPEAL]
    return auc(np.einsum("ij,ij->i", tastes, appeals), held.liked)


def _publish(market: Market, tastes: Tastes, held_out: float, friend_weight: float) -> Version:
    records, newcomer = make_records(market, tastes)
    table = VectorTable(get_bulk_client(), RECORD)
    table.write(market.ids.tolist(), records)
    versions.seal(table, len(records))
    return versions.add(
        Recommender.objects.get_or_create(name=TRAINED_MODEL)[0],
        kind=Version.Kind.TRAINED,
        dimensions=RECORD,
        rows=len(records),
        table=table.name,
        parameters={
            "mean": tastes.prior.mean.tolist(),
            "covariance": tastes.prior.covariance.tolist(),
            "newcomer": newcomer.tolist(),
            "features": [WIDTH + 2, 2 * WIDTH],
            "friend_weight": friend_weight,
            "held_out": held_out,
        },
    )


def _tidy_history() -> None:
    abandoned = TrainingRun.objects.filter(outcome=Outcome.RUNNING, started_at__lt=timezone.now() - LONGEST_RUN)
    abandoned.update(outcome=Outcome.FAILED, reason="Its process was killed.")
    TrainingRun.objects.filter(pk__in=list(TrainingRun.objects.values_list("pk", flat=True)[RUNS_KEPT:])).delete()
