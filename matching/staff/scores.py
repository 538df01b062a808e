"""What the models with vectors make of some candidates now. Importing this loads the numerical code, which is slow."""

import math

import numpy as np

from matching.decisions.models import Decision, Verdict
from matching.learning.numeric.choices import Choices
from matching.learning.rankers import load_ranker
from matching.learning.refills import LATEST_OF_EACH_VERDICT
from matching.learning.versions import serving


def scores_for(viewer: int, candidates: list[int]) -> dict[int, dict[int, float]]:
    """By model, then by candidate, before any boost for mutual friends or newcomers."""
    latest = Decision.objects.filter(viewer=viewer).order_by("-at").values_list("candidate", flat=True)
    liked, passed = (list(latest.filter(verdict=one)[:LATEST_OF_EACH_VERDICT]) for one in (Verdict.LIKE, Verdict.PASS))
    ids = np.array([viewer, *candidates, *liked, *passed], np.int32)
    me, scored, decided = np.split(np.arange(len(ids), dtype=np.int32), [1, 1 + len(candidates)])
    choices = Choices(np.zeros_like(decided), decided, np.arange(len(decided)) < len(liked))
    found = {}
    for version in serving():
        scores = load_ranker(version, ids, choices, refit=True).score(me, scored[None])[0].tolist()
        found[version.model_id] = {
            one: score for one, score in zip(candidates, scores, strict=True) if math.isfinite(score)
        }
    return found
