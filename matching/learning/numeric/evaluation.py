"""How well the model tells likes from passes, and matches from other pairs, on decisions that it has not seen."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.learning.numeric.choices import Choices, Flags
from matching.learning.numeric.newton import Floats
from matching.learning.numeric.tastes import chance, fit

FOLDS = 10
SEEDS = 5


def auc(scores: NDArray[Any], truth: Flags) -> float | None:
    """The chance that a true case outscores a false one, a tie counting half. None unless there are both."""
    true, false = scores[truth], np.sort(scores[~truth])
    if not len(true) or not len(false):
        return None
    beaten = np.searchsorted(false, true, "left").sum() + np.searchsorted(false, true, "right").sum()
    return float(beaten / (2 * len(true) * len(false)))


def beats_chance(scores: NDArray[Any], truth: Flags) -> bool:
    """Whether the AUC is over two standard errors above that of guessing."""
    area, true, false = auc(scores, truth), int(truth.sum()), int((~truth).sum())
    return area is not None and area > 0.5 + 2 * math.sqrt((true + false + 1) / (12 * true * false))


def predict_likes(known: Choices, held: Choices, people: int) -> Floats:
    return chance(fit(known, people).logits(held.viewers, held.candidates))


def cross_validate(
    choices: Choices, seeds: int = SEEDS, predict: Callable[[Choices, Choices, int], Floats] = predict_likes
) -> dict[str, float | None]:
    """Each figure is the mean over seeds. A pair's two decisions are always held out together."""
    people = int(max(choices.viewers.max(), choices.candidates.max())) + 1
    viewers, candidates = choices.viewers.astype(np.int64), choices.candidates.astype(np.int64)
    _, asked, answered = np.intersect1d(
        viewers * people + candidates, candidates * people + viewers, return_indices=True
    )
    matched = choices.liked[asked] & choices.liked[answered]
    figures: dict[str, list[float | None]] = {"like_auc": [], "match_auc": [], "one_sided_match_auc": []}
    for seed in range(seeds):
        fold_of = (choices.pair_hashes(seed) * FOLDS).astype(np.int8)
        likely = np.empty(len(choices), np.float32)
        for fold in np.unique(fold_of):
            held = fold_of == fold
            likely[held] = predict(choices[~held], choices[held], people)
        figures["like_auc"].append(auc(likely, choices.liked))
        figures["match_auc"].append(auc(likely[asked] * likely[answered], matched))
        figures["one_sided_match_auc"].append(auc(likely[asked], matched))
    return {name: None if None in areas else float(np.mean(np.array(areas))) for name, areas in figures.items()}
