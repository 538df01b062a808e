"""A file of decisions, read for evaluation alone: its people need not be members."""

import numpy as np

from cmb.batch.options import ReadOptions
from cmb.batch.problems import BadFile
from cmb.batch.reader import read_batch
from matching.learning.decision_rows import COLUMNS, drop_superseded
from matching.learning.numeric.choices import Choices

PROBLEMS_SHOWN = 20


def read_choices(source: str, encoding: str = "utf-8") -> Choices:
    with read_batch(source, COLUMNS, ReadOptions(encoding=encoding)) as batch:
        batch.reject("profile_id = candidate_id", "candidate_id", "is the person who decides")
        drop_superseded(batch, "profile_id, candidate_id")
        batch.unique("profile_id", "candidate_id", compare=["decision"])
        if batch.rejected:
            problems = "\n".join(map(str, batch.problems(PROBLEMS_SHOWN)))
            raise BadFile(f"{batch.rejected:,} of {batch.total:,} rows cannot be read.\n{problems}")
        columns = batch.execute(
            """WITH people AS (
                SELECT id, row_number() OVER (ORDER BY id) AS number
                FROM (SELECT profile_id AS id FROM rows UNION SELECT candidate_id FROM rows)
            )
            SELECT v.number AS viewer, c.number AS candidate, decision = 'like' AS liked
            FROM rows JOIN people v ON v.id = profile_id JOIN people c ON c.id = candidate_id
            WHERE decision <> 'seen' ORDER BY viewer, candidate"""
        ).fetchnumpy()
    viewers, candidates = (np.asarray(columns[name], np.int32) for name in ("viewer", "candidate"))
    return Choices(viewers, candidates, np.asarray(columns["liked"], np.bool_))
