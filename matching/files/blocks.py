"""Loading blocks. Each ends the pair's match. One that its owner has lifted here does not come back."""

from cmb.batch.batch import Batch
from cmb.batch.columns import Timestamp
from cmb.sql import Statement, insert_many
from matching.decisions.matches import end_match
from matching.files import pairs
from matching.files.pairs import ONE, OTHER
from matching.files.times import or_yesterday, reject_future
from matching.people.ids import profile_column, resolve_profiles
from matching.people.models import Block

COLUMNS = (
    profile_column(aliases=["blocker"]),
    profile_column("blocked", aliases=["other", "candidate"]),
    Timestamp("at", required=False, aliases=["created_at"]),
)

_lifted = Statement(
    f"""SELECT blocker_id, blocked_id FROM INTEGERS(:pairs) CROSS JOIN people_liftedblock
    WHERE blocker_id = {ONE} AND blocked_id = {OTHER}"""
)


def validate(batch: Batch, *, ids: str | None) -> None:
    reject_future(batch, "at")
    resolve_profiles(batch, "profile_id", "blocked_id", ids=ids)
    batch.reject("profile_id_pk = blocked_id_pk", "blocked_id", "is the person who blocks")
    batch.unique("profile_id_pk", "blocked_id_pk", compare=[])


def write(batch: Batch) -> None:
    at = or_yesterday('"at"')
    for chunk in batch.chunks(f"SELECT profile_id_pk, blocked_id_pk, sql_time({at}) FROM rows ORDER BY 1, 2"):
        with batch.transaction():
            pairs.lock_pairs(row[:2] for row in chunk)
            lifted = set(_lifted.rows(pairs=pairs.packed(row[:2] for row in chunk)))
            blocks = [row for row in chunk if row[:2] not in lifted]
            created = insert_many(Block, ("blocker_id", "blocked_id", "created_at"), blocks, "ON CONFLICT DO NOTHING")
            matches = pairs.matches_of({pairs.ordered(*row[:2]) for row in blocks})
            ending = [pair for pair, (_, live) in matches.items() if live]
            for pair in ending:
                end_match(*pair)
        batch.count("created", created)
        batch.count("already known", len(blocks) - created)
        batch.count("skipped: lifted by the member", len(lifted))
        batch.count("matches ended", len(ending))
