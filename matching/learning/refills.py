"""Making one person's lists anew, from where they are and what they have decided up to this moment."""

import numpy as np

from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.decisions.models import Verdict
from matching.feed import history
from matching.feed.blend import replace_lists
from matching.feed.recommendations import PART
from matching.learning.models import Version
from matching.learning.numeric.choices import Choices, Rows
from matching.learning.rankers import POOL, load_ranker, rank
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
_passed_on = Statement(
    "SELECT value FROM INTEGERS(:ids) WHERE"
    f" (SELECT verdict FROM decisions_decision WHERE viewer_id = value AND candidate_id = :viewer) = {Verdict.PASS}"
)


def refill(people: list[int], versions: list[Version], *, restart_decks: bool = False) -> list[int]:
    """Return those whose decks should be dealt again."""
    with_decks = set()
    for me in active_traits(people):
        viewer, pool = int(me["id"]), pool_of(me)
        liked, passed = (
            [one for (one,) in _latest.rows(viewer=viewer, verdict=verdict.value)]
            for verdict in (Verdict.LIKE, Verdict.PASS)
        )
        ids = np.array([viewer, *liked, *passed, *pool.tolist()], np.int32)
        rows, decided = np.arange(len(ids), dtype=np.int32), len(liked) + len(passed)
        choices = Choices(np.zeros(decided, np.int32), rows[1 : 1 + decided], np.arange(decided) < len(liked))
        restart = restart_decks or 0 < len(liked) <= FIRST_LIKES
        for version in versions:
            ranker = load_ranker(version, ids, choices, refit=True)
            lists = rank(ranker, ids, rows[:1], rows[None, 1 + decided :], LENGTH, {viewer})
            with_decks.update(replace_lists(version.model_id, lists, restart_decks=restart))
    return sorted(with_decks)


def pool_of(me: np.void) -> Rows:
    """The nearest people who suit this person both ways, whom they have not seen, and who have not passed on them."""
    viewer = int(me["id"])
    seen, pool = history.seen_by(viewer), list[int]()
    for people, gaps in GeoIndex(get_client()).outward(int(me["cell"]), int(me["max_distance_km"]), int(me["seeks"])):
        suit = suit_each_other(me, people, gaps)
        ids = people["id"][suit][nearest_first(people["id"][suit], gaps[suit], viewer)]
        unseen = ids[~seen.contains(ids)].tolist()
        while unseen and (room := POOL - len(pool)):
            refusers = {one for (one,) in _passed_on.rows(viewer=viewer, ids=unseen[:room])}
            pool += [one for one in unseen[:room] if one not in refusers]
            del unseen[:room]
        if len(pool) == POOL:
            break
    return np.array(pool, np.int32)
