"""Recording a member's swipes, any number in one commit. All of it is SQL, and all of it is safe to repeat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from cmb import events
from cmb.errors import ConflictError, DomainError, NotFoundError
from cmb.sql import timestamp
from matching.decisions.events import Liked
from matching.decisions.likes import LIKE_WRITES, UNKNOWN_ROOM, LikeLimit
from matching.decisions.matches import make_matches
from matching.decisions.models import Match, Source, Verdict
from matching.decisions.statement import LIKE, PASS, SEEN, Judgement, Wish, steps_for
from matching.people.authentication import Caller, caller_parameters, confirm_caller
from matching.people.models import new_public_id
from matching.people.preferences import today
from matching.people.tokens import Claim


class Swipe(NamedTuple):
    profile: str  # A public id.
    verdict: Verdict
    note: str = ""
    about: str = ""  # See `subjects`.


@dataclass(slots=True)
class Outcome:
    candidate: int | None = None  # None if there is no such person.
    error: DomainError | None = None
    match: Match | None = None
    is_new: bool = False
    awaiting: bool = False


def record(
    caller: Caller, swipes: Sequence[Swipe], *, sources: Mapping[int, int], limits: tuple[LikeLimit, ...] = ()
) -> list[Outcome]:
    """An outcome for each swipe, as if they had come one by one. `sources` says what proposed each candidate."""
    wishes = _wishes(swipes)
    batch = _Batch(caller, list(wishes.values()), sources, limits)
    batch.write()
    return [batch.outcome(swipe.verdict, wishes.get(swipe.profile)) for swipe in swipes]


def _wishes(swipes: Sequence[Swipe]) -> dict[str, Wish]:
    wishes: dict[str, Wish] = {}
    now = timezone.now()
    for place, (profile, verdict, note, about) in enumerate(swipes):
        if not (profile.isascii() and profile.isalnum()):
            continue
        wish = wishes.get(profile)
        at = timestamp(now + timedelta(microseconds=place))  # Times keep the batch's order, which undo follows.
        if not wish or not (wish.likes or wish.passes):
            wish = wishes[profile] = Wish(profile, place, at, sees=bool(wish))
            if verdict == LIKE:
                wish.likes, wish.note, wish.about, wish.fresh_id = True, note, about, new_public_id()
        if verdict == PASS and not wish.passes:
            wish.passes, wish.at = True, at
        wish.sees |= verdict == SEEN
    return wishes


class _Batch:
    def __init__(
        self, caller: Caller, wishes: list[Wish], sources: Mapping[int, int], limits: tuple[LikeLimit, ...]
    ) -> None:
        self.caller = caller
        self.likes = sum(wish.likes for wish in wishes)
        self.limits = limits if self.likes else ()
        self.beside = tuple(LIKE_WRITES.values()) if self.likes else ()
        furthest = LIKE if self.likes else PASS if any(wish.passes for wish in wishes) else SEEN
        beside = tuple(step for writes in self.beside for step in writes.steps)
        self.steps = steps_for(furthest, self.limits, beside, by_token=isinstance(caller, Claim))
        self.parameters: dict[str, Any] = caller_parameters(caller) | {"wishes": wishes, "sources": sources}
        self.viewer: int = self.parameters["viewer"]
        self.judgements: dict[int, Judgement] = {}
        self.written: set[int] = set()
        self.matches: dict[int, Match] = {}
        self.refusals: dict[int, DomainError] = {}
        self.member: Sequence[Sequence[Any]] = ()

    def write(self) -> None:
        # Most batches are one statement and nothing more. A match needs a transaction.
        may_match = self.likes > 1 or set(self.parameters["sources"].values()) == {Source.ADMIRER}
        in_transaction = self.likes > 0 and (may_match or events.needs_transaction(Liked))
        while not (self._try_in_transaction() if in_transaction else self._try(in_transaction=False)):
            for limit, room in zip(self.limits, self.member[0][3:], strict=True):
                if room == UNKNOWN_ROOM and limit.prepare:
                    limit.prepare(self.viewer)
            in_transaction = True
        confirm_caller(self.caller, self.member)

    @transaction.atomic
    def _try_in_transaction(self) -> bool:
        return self._try(in_transaction=True)

    def _try(self, *, in_transaction: bool) -> bool:
        """False if it was postponed, and wrote nothing."""
        parameters = self.parameters | {"now": timestamp(timezone.now()), "today": today()}
        for limit in self.limits:
            parameters |= limit.parameters()
        for writes in self.beside:
            parameters |= writes.parameters()
        results = self.steps.run(in_transaction=in_transaction, **parameters)
        self.member = results["member"]
        if results["postponed"]:
            return False
        judged = sorted(map(Judgement._make, results["outcomes"]))
        self.judgements = {one.place: one for one in judged}
        self.written = {candidate for (candidate,) in results["written"]}
        if self.likes:
            if admired := [one for (one, _) in results["admired"]]:
                for writes in self.beside:
                    writes.afterwards(admired, results)
            events.publish_many(Liked(self.viewer, one.id) for one in judged if one.verdict == LIKE)
            if mutual := [one.id for one in judged if one.is_mutual]:
                self.matches = make_matches(self.viewer, mutual)
        return True

    def outcome(self, verdict: Verdict, wish: Wish | None) -> Outcome:
        """Call it in the swipes' order: only the first of two alike is new."""
        judged = wish and self.judgements.get(wish.place)
        if not judged:
            return Outcome(error=None if verdict == SEEN else NotFoundError())
        if verdict != SEEN and (error := self._error(verdict, judged)):
            return Outcome(judged.id, error)
        outcome = Outcome(judged.id, match=self.matches.get(judged.id) if verdict == LIKE else None)
        if verdict == judged.verdict and judged.id in self.written:
            self.written.remove(judged.id)
            outcome.is_new, outcome.awaiting = True, bool(judged.is_awaiting)
        return outcome

    def _error(self, verdict: Verdict, judged: Judgement) -> DomainError | None:
        if verdict == LIKE and judged.refused_by is not None:
            if judged.refused_by not in self.refusals:
                self.refusals[judged.refused_by] = self.limits[judged.refused_by].refusal(self.viewer)
            return self.refusals[judged.refused_by]
        standing = judged.verdict or judged.mine
        if standing < PASS or not judged.is_reachable:
            return NotFoundError()
        if standing != verdict:
            message = "You have already decided otherwise. Only the last pass can be undone."
            return ConflictError(message, code="already_decided")
        return None
