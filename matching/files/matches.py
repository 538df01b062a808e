"""Loading matches. Each also counts as a like both ways, which keeps the two out of each other's feeds."""

from cmb.batch.batch import Batch
from cmb.batch.columns import Timestamp
from cmb.sql import ONE, OTHER, Statement, lock_pairs, ordered, packed
from matching.decisions.models import Verdict
from matching.files import pairs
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
    batch.write_each(_write_chunk, batch.chunks(query))
    ending = "SELECT profile_id_pk, other_id_pk, sql_time(ended_at) FROM rows WHERE ended_at IS NOT NULL"
    batch.count("of the known ones ended", pairs.end_matches(batch, ending))


def _write_chunk(chunk: list[tuple[int, int, str, str | None]]) -> dict[str, int]:
    times = {(low, high): (at, ended_at) for low, high, at, ended_at in chunk}
    lock_pairs(times)
    known = pairs.matches_of(times)
    unknown = [pair for pair in times if pair not in known]
    gone = pairs.deleted_among(person for pair in unknown for person in pair)
    earlier = _decided.rows(pairs=packed([*unknown, *((high, low) for low, high in unknown)]))
    passed = {ordered(one, other) for one, other, verdict in earlier if verdict not in (Verdict.SEEN, Verdict.LIKE)}
    new = {pair: times[pair] for pair in unknown if gone.isdisjoint(pair) and (times[pair][1] or pair not in passed)}
    like = Verdict.LIKE.value
    likes = [(*way, like, False, at, "") for (low, high), (at, _) in new.items() for way in ((low, high), (high, low))]
    pairs.add_decisions(sorted(likes))
    pairs.answer_likes({(one, other) for one, other, _ in earlier})
    return {
        "created": pairs.add_matches(new),
        "already known": len(known),
        "skipped: one of the two has passed on the other, or left": len(unknown) - len(new),
    }
