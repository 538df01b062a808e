"""Loading members' plans. A row that is older than what is known changes nothing, so a file is safe to load again."""

from datetime import UTC, datetime, timedelta

from cmb.batch.batch import Batch
from cmb.batch.columns import Text, Timestamp
from cmb.batch.problems import BadFile
from matching.files.times import reject_future
from matching.people.ids import profile_column, resolve_profiles
from matching.people.models import Plan
from matching.people.plans.memberships import Grant, set_plans

COLUMNS = (
    profile_column(),
    Text("plan", required=False, aliases=["plan_key", "entitlement"]),
    Timestamp("until", required=False, aliases=["expires_at", "expires", "ends_at"]),
    Timestamp("as_of", required=False, aliases=["updated_at"]),
)
CHUNK_ROWS = 2000

_EPOCH = datetime.fromtimestamp(0, UTC)


def validate(batch: Batch, *, ids: str | None, as_of: datetime | None) -> None:
    # Were either taken for empty because of its heading, every plan would end, or none would.
    for name, empty in (("plan", "ends a member's plan"), ("until", "is for good")):
        if name not in batch.headers:
            raise BadFile(f"The file needs a column `{name}`. An empty cell in it {empty}.")
    if as_of:
        batch.execute("UPDATE rows SET as_of = $as_of WHERE as_of IS NULL", as_of=as_of)
    elif "as_of" not in batch.headers:
        raise BadFile(
            "Say when the file was true, so that it undoes no later purchase or refund: add a column `as_of`,"
            " or pass --as-of TIME or --as-of now."
        )
    batch.reject("as_of IS NULL", "as_of", "is empty: fill it in, or pass --as-of")
    reject_future(batch, "as_of")
    resolve_profiles(batch, "profile_id", ids=ids)
    known = dict(Plan.objects.values_list("key", "pk"))
    batch.add_table("plans", {"key": "VARCHAR", "pk": "BIGINT"}, [list(known.items())] if known else [])
    batch.replace_rows("SELECT rows.*, plans.pk AS plan_pk FROM rows LEFT JOIN plans ON plans.key = lower(rows.plan)")
    cause = f"is no plan's key (the admin has {', '.join(known) or 'none'})"
    batch.reject("plan IS NOT NULL AND plan_pk IS NULL", "plan", cause)
    batch.reject("plan IS NULL AND until IS NOT NULL", "until", "is the end of no plan: name one")
    batch.unique("profile_id_pk", "as_of", compare=["plan_pk", "until"])


def write(batch: Batch) -> None:
    latest = "SELECT profile_id_pk, max(as_of) FROM rows GROUP BY 1"
    batch.skip(f"(profile_id_pk, as_of) NOT IN ({latest})", "the file has a later row for the member")
    query = "SELECT profile_id_pk, plan_pk, epoch_us(until), epoch_us(as_of) FROM rows ORDER BY 1"
    batch.write_each(_write_chunk, batch.chunks(query, CHUNK_ROWS))


def _write_chunk(chunk: list[tuple[int, int | None, int | None, int]]) -> dict[str, int]:
    grants = {
        member: Grant(plan, None if until is None else _moment(until), _moment(as_of))
        for member, plan, until, as_of in chunk
    }
    news = set_plans(grants)
    return {"set": news, "already known, or older than what is": len(chunk) - news}


def _moment(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)
