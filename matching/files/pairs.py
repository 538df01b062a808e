"""What loads do to many pairs at once, with the same outcome as the services but without their events."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from redis import RedisError

from cmb.batch.batch import Batch
from cmb.redis.client import get_bulk_client
from cmb.sql import ONE, OTHER, Pair, Statement, insert_many, ordered, packed
from matching.chat.importing import open_conversations
from matching.decisions.matches import end_match, insert_matches
from matching.decisions.models import Decision, Match, Verdict
from matching.feed.history import forget_filters
from matching.people import grid
from matching.people.access import unblocked_sql

Decided = tuple[int, int, int, bool, str, str]  # Viewer, candidate, verdict, awaiting, time, note.

_deleted = Statement("SELECT id FROM people_profile WHERE id IN INTEGERS(:ids) AND status = 'deleted'")
_cells = Statement("SELECT id, cell FROM people_profile WHERE id IN INTEGERS(:ids)")
_both_ways = Statement(
    f"""SELECT mine.viewer_id, mine.candidate_id, mine.id, mine.verdict, mine.awaiting, CAST(mine.at AS text),
        theirs.id, theirs.verdict, theirs.awaiting, CAST(theirs.at AS text)
    FROM INTEGERS(:pairs)
    CROSS JOIN decisions_decision theirs CROSS JOIN decisions_decision mine
    WHERE theirs.viewer_id = {OTHER} AND theirs.candidate_id = {ONE}
        AND mine.viewer_id = theirs.candidate_id AND mine.candidate_id = theirs.viewer_id
        AND {Verdict.LIKE} IN (mine.verdict, theirs.verdict)"""
)
_flip_awaiting = Statement("UPDATE decisions_decision SET awaiting = NOT awaiting WHERE id IN INTEGERS(:ids)")
_blocked = Statement(f"SELECT {ONE}, {OTHER} FROM INTEGERS(:pairs) WHERE NOT ({unblocked_sql(ONE, OTHER)})")
_matches = Statement(
    f"""SELECT low_id, high_id, m.id, ended_at IS NULL FROM INTEGERS(:pairs) CROSS JOIN decisions_match m
    WHERE low_id = {ONE} AND high_id = {OTHER}"""
)
_DECIDED = (Verdict.PASS, Verdict.LIKE)


def deleted_among(people: Iterable[int]) -> set[int]:
    """Those who have left since the file was checked."""
    return {one for (one,) in _deleted.rows(ids=list(set(people)))}


def matches_of(pairs: Iterable[Pair]) -> dict[Pair, tuple[int, bool]]:
    """For ordered pairs that have had a match: its id, and whether it is live."""
    return {(low, high): (match, bool(live)) for low, high, match, live in _matches.rows(pairs=packed(pairs))}


def add_decisions(decisions: Sequence[Decided]) -> int:
    """Add decisions, or raise seen to a pass or a like. What a member has decided or undone stays."""
    like = Verdict.LIKE.value
    gaps = _gaps([row[:2] for row in decisions if row[2] == like])
    return insert_many(
        Decision,
        ("viewer_id", "candidate_id", "verdict", "awaiting", "at", "note", "gap"),
        [(*row, next(gaps) if row[2] == like else None) for row in decisions],
        "ON CONFLICT (viewer_id, candidate_id) DO UPDATE"
        " SET verdict = excluded.verdict, awaiting = excluded.awaiting, at = excluded.at, gap = excluded.gap,"
        " note = excluded.note"
        f" WHERE decisions_decision.verdict = {Verdict.SEEN} AND excluded.verdict > {Verdict.SEEN}",
    )


def _gaps(pairs: Sequence[Pair]) -> Iterator[float]:
    """How far apart each pair is now, since a file does not say where people were."""
    cells = dict(_cells.rows(ids=list({person for pair in pairs for person in pair})))
    gaps = grid.gap_between([cells[one] for one, _ in pairs], [cells[other] for _, other in pairs])
    yield from gaps.tolist()


def answer_likes(pairs: Iterable[Pair]) -> dict[Pair, str]:
    """Mark which likes between these people await an answer. Return the mutual ones, and when they became so."""
    wrong, mutual = set(), {}
    for one, other, *rest in _both_ways.rows(pairs=packed(pairs)):
        mine, theirs = rest[:4], rest[4:]
        for (row, verdict, awaiting, _), (_, answer, _, _) in ((mine, theirs), (theirs, mine)):
            if awaiting != (verdict == Verdict.LIKE and answer not in _DECIDED):
                wrong.add(row)
        if mine[1] == theirs[1]:
            mutual[ordered(one, other)] = max(mine[3].removesuffix("+00"), theirs[3].removesuffix("+00"))
    if wrong:
        _flip_awaiting.rows(ids=sorted(wrong))
    return mutual


def add_matches(times: dict[Pair, tuple[str, str | None]]) -> int:
    """Make matches, from when each began and ended, for ordered pairs that never had one. A block ends it at once.

    It must be the transaction's last step, as opening conversations must.
    """
    if not times:
        return 0
    blocked = {pair: (times[pair][0], times[pair][1] or times[pair][0]) for pair in _blocked.rows(pairs=packed(times))}
    open_conversations(insert_matches(times | blocked))
    return len(times)


def end_matches(batch: Batch, query: str) -> int:
    """End the live matches of the rows of a query: two people in order, and the time or NULL for now."""
    ended = 0
    for chunk in batch.chunks(query, label="Ending matches"):
        times = {(low, high): at for low, high, at in chunk}
        with batch.transaction():
            found = matches_of(times)
        for pair, (match, live) in found.items():
            if live:
                with batch.transaction():  # One each, or it could deadlock with a message being sent.
                    end_match(*pair)
                    if at := times[pair]:
                        Match.objects.filter(pk=match).update(ended_at=datetime.fromisoformat(at).replace(tzinfo=UTC))
                ended += 1
    return ended


def refresh_filters(viewers: Iterable[int]) -> None:
    """Have their seen filters rebuilt when next needed. One that stays stale costs time, not correctness."""
    with suppress(RedisError):
        forget_filters(get_bulk_client(), list(set(viewers)))
