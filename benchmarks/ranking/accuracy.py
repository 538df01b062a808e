"""How well matches are predicted on real decisions, beside simpler ways on the same folds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from matching.learning.decision_files import read_choices
from matching.learning.numeric.choices import Choices
from matching.learning.numeric.evaluation import cross_validate
from matching.learning.numeric.newton import Floats

# Each person's rate starts from this many average decisions.
SMOOTHING = 2


def figures(file: Path) -> Iterator[Figure]:
    choices = read_choices(str(file))
    ours, by_rates = cross_validate(choices), cross_validate(choices, predict=_like_rates)
    area = ours["match_auc"] or 0
    yield Figure.at_least("match_auc, against like rates both ways", "AUC", area, 0.76, by_rates["match_auc"])
    yield Figure.at_least("match_auc, against one side", "AUC", area, 0.76, ours["one_sided_match_auc"])


def _like_rates(known: Choices, held: Choices, people: int) -> Floats:
    """How often the viewer likes, times how often the candidate is liked."""
    gives, gets = (
        (np.bincount(who, known.liked, people) + SMOOTHING * known.liked.mean())
        / (np.bincount(who, minlength=people) + SMOOTHING)
        for who in (known.viewers, known.candidates)
    )
    return np.asarray(gives[held.viewers] * gets[held.candidates], np.float32)
