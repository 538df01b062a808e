"""Chooses a person's next cards: Redis proposes, the seen filter narrows, and SQL confirms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice

import numpy as np

from cmb.durability import outbox, repair
from cmb.redis.client import get_client
from cmb.sql import Statement, timestamp
from matching.contacts.mutual import mutual_friends
from matching.decisions.models import Source, Verdict
from matching.decisions.rules import ELIGIBLE_AMONG_SQL, LIKES_ME_SQL, UNSEEN_SQL
from matching.feed import history
from matching.feed.blend import in_trial, interleave
from matching.feed.deck import DealtCard
from matching.feed.dormancy import AWAKE_SQL
from matching.feed.models import DORMANT_AFTER_DAYS, FeedSettings
from matching.feed.nearby import NearbySearch
from matching.feed.recommendations import LONGEST_LIST, Ids, Recommendations
from matching.people import indexing
from matching.people.activity import PROMINENT_SQL, recent
from matching.people.indexing import active_traits
from matching.people.plans import terms
from matching.people.preferences import today

FIRST_ADMIRERS = 200
LIST_DEPTHS = (256, 1024, LONGEST_LIST)
MOST_CONFIRMED_AT_ONCE = 2000

_confirm = Statement(
    f"""SELECT c.id, {UNSEEN_SQL}, {PROMINENT_SQL}, {LIKES_ME_SQL} FROM people_profile v, people_profile c
    WHERE v.id = :viewer AND {ELIGIBLE_AMONG_SQL} AND {AWAKE_SQL}"""
)
_UNDONE_SQL = (
    f"SELECT candidate_id AS id, at FROM decisions_decision WHERE viewer_id = :viewer AND verdict = {Verdict.UNDONE}"
    " ORDER BY at DESC LIMIT 100"
)
_ADMIRERS_SQL = (
    "SELECT d.viewer_id AS id, d.at FROM decisions_decision d WHERE d.candidate_id = :viewer AND d.awaiting AND"
    " (SELECT 1 FROM decisions_decision WHERE viewer_id = :viewer AND candidate_id = d.viewer_id) IS NULL"
    " ORDER BY d.at DESC"
)
_admirers = Statement(_ADMIRERS_SQL)
_undone = Statement(_UNDONE_SQL)
_REOPENED_SQL = f"FROM decisions_decision WHERE viewer_id = :viewer AND verdict = {Verdict.REOPENED}"
# The seen filter forgets nobody, so these come from SQL. Those seen longest ago are first.
_reopened = Statement(f"SELECT candidate_id {_REOPENED_SQL} ORDER BY at, id")
# All that a deal reads before it starts, as (kind, three values, time).
_inputs = Statement(
    f"""SELECT 'undone', id, 0, 0, at FROM ({_UNDONE_SQL}) undone
    UNION ALL SELECT 'admirer', id, 0, 0, at FROM ({_ADMIRERS_SQL} LIMIT {FIRST_ADMIRERS}) admirers
    UNION ALL SELECT 'model', id, weight, trial_weight, NULL FROM feed_recommender WHERE NOT retired
    UNION ALL SELECT 'settings', trial_percent, admirer_weight, dormant_after_days, NULL FROM feed_feedsettings
    UNION ALL SELECT 'seed', trial_seed, 0, 0, NULL FROM feed_feedsettings WHERE trial_percent > 0
    UNION ALL SELECT 'looking again', 0, 0, 0, NULL WHERE (SELECT 1 {_REOPENED_SQL} ORDER BY at LIMIT 1) = 1
    UNION ALL SELECT 'likes withheld', 0, 0, 0, NULL WHERE NOT {terms.sees_likes_sql(":viewer")}
    ORDER BY 5 DESC, 2"""
)
_DEFAULT_SETTINGS = (FeedSettings().trial_percent, FeedSettings().admirer_weight, DORMANT_AFTER_DAYS)


def undone_by(viewer: int) -> list[int]:
    """The latest first."""
    return [one for one, _ in _undone.rows(viewer=viewer)]


def with_mutual_friends(viewer: int, cards: list[DealtCard]) -> list[DealtCard]:
    counts = mutual_friends(viewer, [card.candidate for card in cards])
    return [DealtCard(card.candidate, card.source, count) for card, count in zip(cards, counts, strict=True)]


class CardSelector:
    """One deal. Each source is read only as far as is needed.

    It writes nothing but repairs to the seen filter and, given a deck's `generation`, what a complete search found.
    """

    def __init__(self, viewer: int, held: Iterable[int] = (), generation: int = 0) -> None:
        self.generation = generation
        self.viewer = viewer
        self.taken = set(held)
        self.seen = history.seen_by(viewer)
        self.wanted = 0
        self.index_is_consistent = True
        self.met_admirer = False
        self.sees_likes = True  # If not, admirers are dealt as the strangers that they seem.
        self.spent_models: list[int] = []
        # Per source, how many candidates were left after each stage.
        self.stages: dict[int, Counter[str]] = defaultdict(Counter)

    def deal(self, wanted: int) -> list[DealtCard]:
        """Fewer than `wanted` means that nobody else is left, provided that `index_is_consistent`."""
        self.wanted = wanted
        inputs = defaultdict(list)
        for kind, *values, _ in _inputs.rows(viewer=self.viewer):
            inputs[kind].append(values)
        trial_percent, admirer_weight, dormant_days = inputs["settings"][0] if inputs["settings"] else _DEFAULT_SETTINGS
        self.sees_likes = not inputs["likes withheld"]
        trial = any(in_trial(self.viewer, trial_percent, seed) for seed, *_ in inputs["seed"])
        weights = {model: trial_weight if trial else weight for model, weight, trial_weight in inputs["model"]}
        total = sum(weights.values())
        recommended = interleave(
            (weight, self._confirmed(model, self._recommended(model), weight / total))
            for model, weight in weights.items()
            if weight
        )
        strangers: Iterator[DealtCard] = chain(recommended, self._nearby(int(dormant_days)))
        if inputs["looking again"]:
            again = self._confirmed(Source.SECOND_LOOK, [[one for (one,) in _reopened.rows(viewer=self.viewer)]])
            strangers = interleave([(1, again), (1, strangers)])
        latest = [row[0] for row in inputs["admirer"]] if self.sees_likes else []
        admirers = self._confirmed(Source.ADMIRER, self._admirers(latest))
        undone = self._confirmed(Source.UNDO, [[row[0] for row in inputs["undone"]]])
        cards = chain(undone, interleave([(admirer_weight, admirers), (1, strangers)]), admirers)
        return with_mutual_friends(self.viewer, list(islice(cards, wanted)))

    def _recommended(self, model: int) -> Iterator[list[int]]:
        lists = Recommendations(get_client(), model)
        earlier: Ids = np.empty(0, np.int64)
        # Someone who has seen many will need the deeper reads anyway.
        for depth in LIST_DEPTHS[self.seen.count > LIST_DEPTHS[0] :]:
            listed = lists.read(self.viewer, depth)
            # A list that was replaced between two reads starts again from its top.
            fresh = listed[len(earlier) :] if np.array_equal(listed[: len(earlier)], earlier) else listed
            self.stages[model]["proposed"] += len(fresh)
            yield fresh[~self.seen.contains(fresh)].tolist()
            if len(listed) < depth:
                break
            earlier = listed
        self.spent_models.append(model)

    def _admirers(self, latest: list[int]) -> Iterator[list[int]]:
        yield latest
        if len(latest) == FIRST_ADMIRERS:
            yield [one for one, _ in _admirers.rows(viewer=self.viewer)]

    def _nearby(self, dormant_days: int) -> Iterator[DealtCard]:
        for me in active_traits([self.viewer]):
            self.index_is_consistent = repair.is_consistent("geo index", "seen filters", "decks")
            search = NearbySearch(me, self.seen, dormant_days, self.stages[Source.NEARBY], self.generation)
            yield from self._confirmed(Source.NEARBY, search.prominent(), only_prominent=True)
            yield from self._confirmed(Source.NEARBY, search.others())
            # Before saying that nobody is left, index anyone whose change a crash or an outage has held up.
            outbox.catch_up(indexing.SUBSCRIBER)
            yield from self._confirmed(Source.NEARBY, search.latecomers())
            self.index_is_consistent &= repair.is_consistent("geo index", "seen filters", "decks")
            if self.index_is_consistent:
                search.remember()
            if self.met_admirer:  # Their like may have come after the admirers were read.
                yield from self._confirmed(Source.ADMIRER, [[one for one, _ in _admirers.rows(viewer=self.viewer)]])

    def _confirmed(
        self, source: int, batches: Iterable[list[int]], share: float = 1, *, only_prominent: bool = False
    ) -> Iterator[DealtCard]:
        """The candidates that SQL allows, in order, asking about a few more than this source is likely to supply."""
        count = int(self.wanted * share * 1.25) + 8
        for batch in batches:
            if source != Source.NEARBY:  # Its search counts them, and may offer one twice.
                self.stages[source]["unseen"] += len(batch)
            remaining = (one for one in batch if one not in self.taken)
            while ids := list(islice(remaining, min(count, MOST_CONFIRMED_AT_ONCE))):
                allowed = self._allowed(ids, source, only_prominent)
                self.stages[source]["checked"] += len(ids)
                self.stages[source]["confirmed"] += len(allowed)
                for one in ids:
                    if one in allowed and one not in self.taken:
                        self.taken.add(one)
                        yield DealtCard(one, source)
                if len(allowed) * 2 < len(ids):
                    count *= 2

    def _allowed(self, ids: list[int], source: int, only_prominent: bool) -> set[int]:
        now = timestamp(datetime.now(UTC))
        rows = _confirm.rows(viewer=self.viewer, ids=ids, today=today(), now=now, recent=recent())
        if missed := [one for one, unseen, _, _ in rows if not unseen]:
            history.note_seen(self.viewer, missed)
        allowed = {one for one, unseen, prominent, _ in rows if unseen and (prominent or not only_prominent)}
        # An admirer's place among the nearby, or on a list made from them, would tell where they are now.
        if (
            self.sees_likes
            and source not in (Source.ADMIRER, Source.UNDO, Source.SECOND_LOOK)
            and (admirers := {one for one, _, _, likes_me in rows if likes_me})
        ):
            self.met_admirer = True
            allowed -= admirers
        return allowed
