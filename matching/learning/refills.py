"""Making one person's lists anew, from where they are and what they have decided up to this moment."""

import numpy as np

from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.contacts.mutual import mutual_friends
from matching.decisions.models import Verdict
from matching.feed import history
from matching.feed.blend import replace_lists
from matching.feed.dormancy import DORMANT_DAYS_SQL, may_be_awake
from matching.feed.recommendations import PART
from matching.learning.models import Version
from matching.learning.numeric.choices import Choices
from matching.learning.numeric.rankers import Ranker
from matching.learning.rankers import POOL, load_ranker, rank
from matching.learning.versions import serving
from matching.people.attributes.packing import layout_in
from matching.people.geo import GeoIndex, nearest_first
from matching.people.indexing import active_traits
from matching.people.preferences import suit_each_other

# More than two deals, so that dealing ahead does not reach its end.
LENGTH = 2 * PART
LATEST_OF_EACH_VERDICT = 500
# Up to this many likes, a new list also replaces the cards that the app has fetched but not yet shown.
FIRST_LIKES = 10

_latest = Statement(
    "SELECT candidate_id FROM decisions_decision WHERE viewer_id = :viewer AND verdict = :verdict"
    f" ORDER BY at DESC LIMIT {LATEST_OF_EACH_VERDICT}"
)
# The sum keeps the planner from the index of verdicts, in which it would read each person's every pass.
_passed_on = Statement(
    "SELECT viewer_id FROM decisions_decision WHERE viewer_id IN INTEGERS(:ids) AND candidate_id = :viewer"
    f" AND verdict + 0 = {Verdict.PASS}"
)
_dormant_days = Statement(DORMANT_DAYS_SQL)


class _Viewing:
    """One viewer, those whom they have decided on and some candidates, as a ranker's rows in that order."""

    def __init__(self, viewer: int, candidates: list[int]) -> None:
        liked, passed = (
            [one for (one,) in _latest.rows(viewer=viewer, verdict=verdict.value)]
            for verdict in (Verdict.LIKE, Verdict.PASS)
        )
        self.ids = np.array([viewer, *liked, *passed, *candidates], np.int32)
        rows, decided = np.arange(len(self.ids), dtype=np.int32), len(liked) + len(passed)
        self.viewers, self.pools, self.likes = rows[:1], rows[None, 1 + decided :], len(liked)
        self._choices = Choices(np.zeros(decided, np.int32), rows[1 : 1 + decided], np.arange(decided) < len(liked))

    def ranker(self, version: Version) -> Ranker:
        return load_ranker(version, self.ids, self._choices, refit=True)


def refill(people: list[int], versions: list[Version], *, restart_decks: bool = False) -> list[int]:
    """Return those whose decks should be dealt again."""
    with_decks = set()
    for me in active_traits(people):
        viewer = int(me["id"])
        viewing = _Viewing(viewer, pool_of(me))
        restart = restart_decks or 0 < viewing.likes <= FIRST_LIKES
        for version in versions:
            lists = rank(viewing.ranker(version), viewing.ids, viewing.viewers, viewing.pools, LENGTH, {viewer})
            with_decks.update(replace_lists(version.model_id, lists, restart_decks=restart))
    return sorted(with_decks)


def scores_for(viewer: int, candidates: list[int]) -> dict[int, list[float | None]]:
    """By the id of each model with vectors, what it would score these candidates now. None is no opinion."""
    viewing, friends = _Viewing(viewer, candidates), np.array([mutual_friends(viewer, candidates)], np.float32)
    scores = {}
    for version in serving():
        line = viewing.ranker(version).score(viewing.viewers, viewing.pools, friends)[0]
        scores[version.model_id] = [score if score > -np.inf else None for score in line.tolist()]
    return scores


def pool_of(me: np.void) -> list[int]:
    """The nearest people who suit this person both ways, whom they have not seen, and who have not passed on them."""
    viewer = int(me["id"])
    seen, pool = history.seen_by(viewer), list[int]()
    ((dormant_days,),) = _dormant_days.rows()
    area = int(me["cell"]), int(me["max_distance_km"]), int(me["seeks"])
    for people, gaps in GeoIndex(get_client()).outward(*area, layout=layout_in(me)):
        suit = suit_each_other(me, people, gaps) & may_be_awake(people, dormant_days)
        ids = people["id"][suit][nearest_first(people["id"][suit], gaps[suit], viewer)]
        unseen = ids[~seen.contains(ids)].tolist()
        while unseen and (room := POOL - len(pool)):
            refusers = {one for (one,) in _passed_on.rows(viewer=viewer, ids=unseen[:room])}
            pool += [one for one in unseen[:room] if one not in refusers]
            del unseen[:room]
        if len(pool) == POOL:
            break
    return pool
