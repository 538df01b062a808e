"""Why a feed is what it is. It asks the feed's own selector and conditions, and leaves deck and history alone."""

from dataclasses import dataclass
from typing import NamedTuple

from django.utils import timezone

from cmb.redis.client import get_client
from cmb.sql import Statement, timestamp
from matching.decisions.models import Match, Source, Verdict
from matching.decisions.rules import KNOWN_CONDITIONS_SQL, MY_VERDICT_SQL, NOT_HIDING_SQL, NOT_INCOGNITO_SQL, UNSEEN_SQL
from matching.feed import allowance, history
from matching.feed.blend import feed_settings, in_trial
from matching.feed.deck import Deck
from matching.feed.dormancy import AWAKE_SQL
from matching.feed.models import Recommender
from matching.feed.recommendations import Recommendations
from matching.feed.selection import CardSelector, undone_by
from matching.feed.supply import DEAL
from matching.learning.versions import serving
from matching.people import grid
from matching.people.access import blocks_between
from matching.people.attributes import dealbreakers
from matching.people.geo import GeoIndex
from matching.people.indexing import active_records
from matching.people.models import Profile, Status
from matching.people.preferences import DEALBREAKERS, today

DEEPEST_SEARCH = 300
STAGES = ("proposed", "suit each other", "unseen", "checked", "confirmed")
_FIXED_SOURCES = {
    Source.NEARBY.value: "Nearby",
    Source.ADMIRER.value: "Already likes them",
    Source.UNDO.value: "Undone pass",
    Source.SECOND_LOOK.value: "Second look",
    Source.UNKNOWN.value: "Imported or unknown",
}
_NEGATIONS = {
    "is not": "is",
    "has not": "has",
    "is": "is not",
    "has cards": "has no cards",
    "seeks": "does not seek",
    "meets": "does not meet",
    "lets": "does not let",
}

_pair_checks = Statement(
    f"SELECT {MY_VERDICT_SQL}, {UNSEEN_SQL}, {AWAKE_SQL}, {NOT_INCOGNITO_SQL}, {NOT_HIDING_SQL},"
    f" {', '.join(KNOWN_CONDITIONS_SQL.values())}"
    " FROM people_profile v, people_profile c WHERE v.id = :viewer AND c.id = :candidate"
)


class Check(NamedTuple):
    condition: str
    holds: bool
    detail: str = ""
    opposite: str = ""

    @property
    def obstacle(self) -> str:
        """What is the case when the condition does not hold."""
        if self.opposite:
            return self.opposite
        for verb, negated in _NEGATIONS.items():
            if f" {verb} " in self.condition:
                return self.condition.replace(f" {verb} ", f" {negated} ", 1)
        return f"it is not true that {self.condition}"  # An outside app's wording.


class ExplainedCard(NamedTuple):
    profile: Profile
    source: str
    km: float
    mutual_friends: int
    # Per live model: the rank in its list, from 1, and its score if it has vectors.
    ranks: list[tuple[int | None, float | None]]


@dataclass(frozen=True)
class Feed:
    checks: list[Check]
    blend: str
    models: list[Recommender]
    # Per source, the count after each of STAGES (None where it has no such stage), then the cards dealt.
    stages: dict[str, list[int | None]]
    cards: list[ExplainedCard]
    in_deck: int
    index_is_consistent: bool


@dataclass(frozen=True)
class Pair:
    checks: list[Check]
    # If every check holds: where a fresh deal puts the candidate, or None for beyond DEEPEST_SEARCH.
    position: int | None = None
    source: str = ""

    @property
    def obstacles(self) -> list[Check]:
        return [check for check in self.checks if not check.holds]


def source_names() -> dict[int, str]:
    return dict(Recommender.objects.order_by("name").values_list("pk", "name")) | _FIXED_SOURCES


def explain_feed(viewer: Profile) -> Feed:
    """A fresh deal, as the viewer would get with no deck."""
    selector, names = CardSelector(viewer.pk), source_names()
    dealt = selector.deal(DEAL)
    models = list(Recommender.objects.filter(retired=False).order_by("name"))
    lists = {model.pk: Recommendations(get_client(), model.pk).read(viewer.pk).tolist() for model in models}
    ranks = {model: {one: rank for rank, one in enumerate(listed, 1)} for model, listed in lists.items()}
    scores = _scores(viewer.pk, [card.candidate for card in dealt])
    profiles = Profile.objects.only("name", "public_id", "cell").in_bulk([card.candidate for card in dealt])
    gaps = grid.gap_between(viewer.cell, [profiles[card.candidate].cell for card in dealt]).tolist()
    cards = [
        ExplainedCard(
            profiles[card.candidate],
            names[card.source],
            grid.km_of_gap(gap),
            card.mutual_friends,
            [(ranks[model].get(card.candidate), scores.get(model, {}).get(card.candidate)) for model in lists],
        )
        for card, gap in zip(dealt, gaps, strict=True)
    ]
    stages = {
        names[source]: [*(counts.get(stage) for stage in STAGES), sum(card.source == source for card in dealt)]
        for source, counts in selector.stages.items()
    }
    settings = feed_settings()
    blend = "B" if in_trial(viewer.pk, settings.trial_percent, settings.trial_seed) else "A"
    in_deck = len(Deck(get_client(), viewer.pk).contents()[2])
    return Feed(_viewer_checks(viewer), blend, models, stages, cards, in_deck, selector.index_is_consistent)


def explain_pair(viewer: Profile, candidate: Profile) -> Pair:
    """Every condition for the viewer to be shown the candidate."""
    now = timestamp(timezone.now())
    verdict, unseen, awake, not_incognito, not_hiding, *suits = _pair_checks.rows(
        viewer=viewer.pk, candidate=candidate.pk, today=today(), now=now
    )[0]
    blockers = set(blocks_between(viewer.pk, candidate.pk).values_list("blocker", flat=True))
    away = (timezone.now() - (candidate.last_active or candidate.created_at)).days
    broken = {
        DEALBREAKERS.name.format(seeker="viewer", sought="candidate"): _broken(viewer, candidate),
        DEALBREAKERS.name.format(seeker="candidate", sought="viewer"): _broken(candidate, viewer),
    }
    checks = [
        *_viewer_checks(viewer),
        Check("the candidate is active", candidate.status == Status.ACTIVE, candidate.get_status_display()),
        Check("the candidate is not held for review", not candidate.held, ""),
        Check("the candidate is not waiting to verify a phone number", not candidate.needs_phone),
        Check("the candidate is not dormant", bool(awake), f"Days away: {away}"),
        *(
            Check(condition, bool(holds), broken.get(condition, ""))
            for condition, holds in zip(KNOWN_CONDITIONS_SQL, suits, strict=True)
        ),
        Check("the viewer has not blocked the candidate", viewer.pk not in blockers),
        Check("the candidate has not blocked the viewer", candidate.pk not in blockers),
        Check(
            "the candidate is not incognito, or likes the viewer",
            bool(not_incognito),
            opposite="the candidate is incognito",
        ),
        Check("the candidate is not hiding from the viewer's number or address", bool(not_hiding)),
        Check(
            "the viewer has not seen or decided on the candidate",
            bool(unseen),
            opposite=_past(viewer, candidate, verdict),
        ),
    ]
    if not all(check.holds for check in checks):
        return Pair(checks)
    for position, card in enumerate(CardSelector(viewer.pk).deal(DEEPEST_SEARCH), 1):
        if card.candidate == candidate.pk:
            return Pair(checks, position, source_names()[card.source])
    return Pair([*checks, *_index_checks(viewer, candidate, verdict)])


def _broken(seeker: Profile, sought: Profile) -> str:
    return ", ".join(attribute.label for attribute in dealbreakers.broken_by(seeker, sought))


def _scores(viewer: int, candidates: list[int]) -> dict[int, dict[int, float]]:
    if not candidates or not serving().exists():
        return {}
    from matching.staff.scores import scores_for

    return scores_for(viewer, candidates)


def _viewer_checks(viewer: Profile) -> list[Check]:
    checks = [Check("the viewer is active", viewer.status == Status.ACTIVE, viewer.get_status_display())]
    checks.append(Check("the viewer is not held for review", not viewer.held, ""))
    checks.append(Check("the viewer is not waiting to verify a phone number", not viewer.needs_phone))
    if (daily := allowance.limits_of(viewer.pk).daily_cards) is not None:
        left = allowance.left_today(viewer.pk).cards_left or 0
        checks.append(Check("the viewer has cards left today", left > 0, f"{left} of {daily}"))
    return checks


def _index_checks(viewer: Profile, candidate: Profile, verdict: int | None) -> list[Check]:
    """What Redis may hold against someone whom SQL allows."""
    claimed = history.seen_by(viewer.pk).contains([candidate.pk])[0] and candidate.pk not in undone_by(viewer.pk)
    claimed = claimed and verdict != Verdict.REOPENED
    index = GeoIndex(get_client())
    held, due = index.traits_of([candidate.pk]), active_records([candidate.pk])
    if len(held) and len(due) and held["last_here"] > due["last_here"]:  # Awaiting demotion, which hides nobody.
        due["last_here"], due["prominent"] = held["last_here"], held["prominent"]
    indexed = index.holds(due) if len(due) else not len(held)
    return [
        Check("the seen filter lets the candidate through", not claimed, "A false positive" if claimed else ""),
        Check("the geo index is up to date on the candidate", indexed, "" if indexed else "Run `cmb rebuild`"),
    ]


def _past(viewer: Profile, candidate: Profile, verdict: int | None) -> str:
    low, high = sorted((viewer.pk, candidate.pk))
    if match := Match.objects.filter(low=low, high=high).first():
        return "they matched, and the match has ended" if match.ended_at else "they are a match"
    done = {Verdict.LIKE.value: "liked", Verdict.PASS.value: "passed on"}.get(verdict or 0, "seen")
    return f"the viewer has already {done} the candidate"
