"""Reads the cards shown since some moment, through the index on each viewer's history."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from cmb.sql import Statement, timestamp
from matching.decisions.models import Verdict
from matching.decisions.rules import match_between_sql

VIEWERS_PER_READ = 500

CARD = np.dtype(
    [
        ("viewer", "i8"),
        ("candidate", "i8"),
        ("source", "i8"),
        ("date", "datetime64[D]"),
        ("since_split", "?"),
        ("liked", "?"),
        ("matched", "?"),
    ]
)
Cards = NDArray[np.void]

_SHOWN = ", ".join(str(verdict.value) for verdict in Verdict if verdict != Verdict.UNDONE)
_cards = Statement(
    f"""SELECT viewer_id, candidate_id, source, CAST(DATE(at) AS text), at >= :split, verdict = {Verdict.LIKE},
        CASE WHEN verdict = {Verdict.LIKE} AND NOT awaiting THEN (
            SELECT 1 {match_between_sql("viewer_id", "candidate_id")}
        ) END IS NOT NULL
    FROM decisions_decision
    WHERE viewer_id IN INTEGERS(:viewers) AND verdict IN ({_SHOWN})
        AND at >= :since AND at < :until AND candidate_id <= :last_id"""
)


def read_cards(since: datetime, until: datetime, split: datetime, last_id: int) -> Iterator[Cards]:
    """In batches, each with all the cards of its viewers. People who joined after `last_id` are left out."""
    moments = {"since": timestamp(since), "until": timestamp(until), "split": timestamp(split)}
    for first in range(1, last_id + 1, VIEWERS_PER_READ):
        viewers = list(range(first, min(first + VIEWERS_PER_READ, last_id + 1)))
        if rows := _cards.rows(viewers=viewers, last_id=last_id, **moments):
            yield np.array(rows, dtype=CARD)
