import json

import numpy as np
import pytest
from django.core.management import CommandError

from matching.decisions.models import Decision
from matching.learning.numeric import evaluation
from matching.learning.numeric.choices import Choices
from tests.matching.learning.towns import run, two_crowds

HEADER = "profile_id,candidate_id,decision\n"


@pytest.mark.thorough
def test_stored_decisions_and_a_file_of_them_agree(town, tmp_path):
    two_crowds(40, 25)
    rows = [f"u{one.viewer_id},u{one.candidate_id},{one.get_verdict_display()}\n" for one in Decision.objects.all()]
    (path := tmp_path / "decisions.csv").write_text(HEADER + "".join(rows) + rows[0] + "a,b,seen\n")
    stored = json.loads(run("evaluate", "--json"))
    assert list(stored) == ["like_auc", "match_auc", "one_sided_match_auc"]
    assert min(stored.values()) > 0.85
    assert json.loads(run("evaluate", path, "--json")) == pytest.approx(stored, abs=0.02)


def test_a_pairs_other_direction_is_never_trained_on(monkeypatch):
    viewers, candidates = (rows.astype(np.int32) for rows in np.nonzero(1 - np.eye(12)))
    fit, trained_on = evaluation.fit, []

    def spy(choices, *arguments):
        trained_on.append(set(zip(choices.viewers.tolist(), choices.candidates.tolist(), strict=True)))
        return fit(choices, *arguments)

    monkeypatch.setattr(evaluation, "fit", spy)
    evaluation.cross_validate(Choices(viewers, candidates, viewers % 3 > 0), seeds=1)
    assert sum(132 - len(pairs) for pairs in trained_on) == 132
    assert all(pair[::-1] in pairs for pairs in trained_on for pair in pairs)


def test_auc_equals_brute_force_with_ties():
    rng = np.random.default_rng(0)
    scores, truth = rng.integers(5, size=200), rng.random(200) < 0.3
    expected = (np.sign(scores[truth][:, None] - scores[~truth]).mean() + 1) / 2
    assert evaluation.auc(scores, truth) == pytest.approx(expected)


def test_without_answered_pairs_match_figures_are_null(tmp_path):
    rows = [f"a{n % 5},b{n // 5},{'like' if n % 3 else 'pass'}\n" for n in range(30)]
    (path := tmp_path / "decisions.csv").write_text(HEADER + "".join(rows))
    assert json.loads(run("evaluate", path, "--json"))["match_auc"] is None


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,b,maybe\n", "line 2"), ("a,a,like\n", "is the person who decides"), ("a,b,like\n", "needs 10 decisions")],
)
def test_bad_files_are_explained(tmp_path, rows, message):
    (path := tmp_path / "decisions.csv").write_text(HEADER + rows)
    with pytest.raises(CommandError, match=message):
        run("evaluate", path)
