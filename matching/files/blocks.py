"""Loading blocks. Each ends the pair's match. One that its owner has lifted here does not come back."""

from cmb.batch.batch import Batch
from cmb.batch.columns import Timestamp
from cmb.sql import ONE, OTHER, Statement, insert_many, lock_pairs, packed
from matching.files import pairs
from matching.files.times import or_yesterday, reject_future
from matching.people import identities
from matching.people.access import no_block_sql
from matching.people.ids import profile_column, resolve_profiles
from matching.people.models import Block
from matching.safety.blocks import pass_on

COLUMNS = (
    profile_column(aliases=["blocker"]),
    profile_column("blocked", aliases=["other", "candidate"]),
    Timestamp("at", required=False, aliases=["created_at"]),
)

_lifted = Statement("SELECT blocker_id, blocked_id FROM people_liftedblock WHERE blocker_id BETWEEN :first AND :last")
_blocked = Statement(
    """SELECT id, name, CASE WHEN status <> 'deleted' THEN false
        ELSE (SELECT 1 FROM people_identitymark WHERE profile_id = p.id AND signs_in LIMIT 1) IS NULL END
    FROM people_profile p WHERE id IN INTEGERS(:ids)"""
)
_made = Statement(
    f"""SELECT blocker_id, blocked_id FROM INTEGERS(:pairs) CROSS JOIN people_block
    WHERE blocker_id = {ONE} AND blocked_id = {OTHER} AND NOT inherited"""
)
_REPLACING_INHERITED = """ON CONFLICT (blocker_id, blocked_id) DO UPDATE SET inherited = false,
    created_at = excluded.created_at, known_name = excluded.known_name
    WHERE people_block.inherited"""
_matched = Statement(
    f"""SELECT owner_id, other_id FROM decisions_matchside WHERE owner_id IN INTEGERS(:ids)
    AND NOT {no_block_sql("owner_id", "other_id")}"""
)


def validate(batch: Batch, *, ids: str | None) -> None:
    reject_future(batch, "at")
    resolve_profiles(batch, "profile_id", "blocked_id", ids=ids, may_be_deleted="blocked_id")
    # A block of a deleted account still counts, provided that its owner could be known again.
    blocked = (_blocked.rows(ids=some) for some in batch.distinct("SELECT blocked_id_pk FROM rows"))
    batch.add_table("blocked", {"blocked_id_pk": "INTEGER", "name": "VARCHAR", "is_gone": "BOOLEAN"}, blocked)
    batch.skip("blocked_id_pk IN (SELECT blocked_id_pk FROM blocked WHERE is_gone)", "a member has been deleted")
    batch.reject("profile_id_pk = blocked_id_pk", "blocked_id", "is the person who blocks")
    batch.unique("profile_id_pk", "blocked_id_pk", compare=[])


def write(batch: Batch) -> None:
    at = or_yesterday('"at"')
    query = f"""SELECT profile_id_pk, blocked_id_pk, sql_time({at}), name
        FROM rows JOIN blocked USING (blocked_id_pk) ORDER BY 1, 2"""
    batch.write_each(_write_chunk, batch.chunks(query))
    # What follows is also for blocks that were already known, since a killed load may have come no further than this.
    _extend_to_other_accounts(batch)
    matched = (_matched.rows(ids=ids) for ids in batch.distinct("SELECT profile_id_pk FROM rows", 1000))
    batch.add_table("matched", {"one": "INTEGER", "other": "INTEGER"}, matched)
    ending = "SELECT least(one, other), greatest(one, other), NULL FROM matched"
    batch.count("matches ended", pairs.end_matches(batch, ending))


def _extend_to_other_accounts(batch: Batch) -> None:
    """Afterwards, to ask once about each person. An account that is linked later inherits the blocks by itself."""
    people = batch.distinct("SELECT unnest([profile_id_pk, blocked_id_pk]) FROM rows")
    batch.add_table("linked", {"pk": "INTEGER"}, (list(zip(identities.with_other_accounts(some))) for some in people))
    query = """SELECT profile_id_pk, blocked_id_pk FROM rows
        WHERE profile_id_pk IN (FROM linked) OR blocked_id_pk IN (FROM linked)"""
    for chunk in batch.chunks(query, 100, label="Extending"):
        with batch.transaction():
            identities.hold_links()
            lock_pairs(chunk)
            for blocker, blocked in _made.rows(pairs=packed(chunk)):
                pass_on(blocker, blocked)


def _write_chunk(chunk: list[tuple[int, int, str, str]]) -> dict[str, int]:
    identities.hold_links()
    lock_pairs(row[:2] for row in chunk)
    lifted = set(_lifted.rows(first=chunk[0][0], last=chunk[-1][0]))  # Chunks are in the order of blockers.
    blocks = [row for row in chunk if row[:2] not in lifted]
    columns = ("blocker_id", "blocked_id", "created_at", "known_name")
    created = insert_many(Block, columns, blocks, _REPLACING_INHERITED)
    skipped = len(chunk) - len(blocks)
    return {"created": created, "already known": len(blocks) - created, "skipped: lifted by the member": skipped}
