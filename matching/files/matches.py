"""Loading matches. Each also counts as a like both ways, which keeps the two out of each other's feeds."""

from cmb.batch.batch import Batch
from cmb.batch.columns import Timestamp
from cmb.sql import Statement
from matching.decisions.matches import end_match
from matching.decisions.models import Verdict
from matching.files import pairs
from matching.files.pairs import ONE, OTHER, Pair
from matching.files.times import or_yesterday, reject_future
from matching.people.ids import profile_column, resolve_profiles

COLUMNS = (
    profile_column(),
    profile_column("other", aliases=["candidate"]),
    Timestamp("at", required=False, aliases=["matched_at", "created_at"]),
    Timestamp("ended_at", required=False, aliases=["unmatched_at"]),
)

_decided = Statement(
    f"""SELECT viewer_id, candidate_id, verdict FROM INTEGERS(:pairs) CROSS JOIN decisions_decision
    WHERE viewer_id = {ONE} AND candidate_id = {OTHER}"""
)


def validate(batch: Batch, *, ids: str | None) -> None:
    reject_future(batch, "at")
    reject_future(batch, "ended_at")
    batch.reject('ended_at < "at"', "ended_at", "is before the match was made")
    resolve_profiles(batch, "profile_id", "other_id", ids=ids)
    batch.reject("profile_id_pk = other_id_pk", "other_id", "is the same person")
    batch.execute(
        "UPDATE rows SET profile_id_pk = other_id_pk, other_id_pk = profile_id_pk WHERE profile_id_pk > other_id_pk"
    )
    batch.unique("profile_id_pk", "other_id_pk", compare=["at", "ended_at"])


def write(batch: Batch) -> None:
    began = or_yesterday('"at", ended_at')
    query = f"SELECT profile_id_pk, other_id_pk, sql_time({began}), sql_time(ended_at) FROM rows ORDER BY 1, 2"
    for chunk in batch.chunks(query):
        times = {(low, high): (at, ended_at) for low, high, at, ended_at in chunk}
        with batch.transaction():
            pairs.lock_pairs(times)
            _write_chunk(batch, times)


def _write_chunk(batch: Batch, times: dict[Pair, tuple[str, str | None]]) -> None:
    known = pairs.matches_of(times)
    ending = [pair for pair, (_, live) in known.items() if live and times[pair][1]]
    for pair in ending:
        end_match(*pair)
    batch.count("ended", len(ending))
    batch.count("already known", len(known) - len(ending))

    unknown = [pair for pair in times if pair not in known]
    gone = pairs.deleted_among(person for pair in unknown for person in pair)
    earlier = _decided.rows(pairs=pairs.packed([*unknown, *((high, low) for low, high in unknown)]))
    passed = {pairs.ordered(one, other) for one, other, verdict in earlier if verdict in (Verdict.PASS, Verdict.UNDONE)}
    new = {pair: times[pair] for pair in unknown if gone.isdisjoint(pair) and (times[pair][1] or pair not in passed)}
    like = Verdict.LIKE.value
    likes = [(*way, like, False, at) for (low, high), (at, _) in new.items() for way in ((low, high), (high, low))]
    pairs.add_decisions(sorted(likes))
    pairs.answer_likes({(one, other) for one, other, _ in earlier})
    batch.count("created", pairs.add_matches(new))
    batch.count("skipped: one of the two has passed on the other, or left", len(unknown) - len(new))
