"""What the exports hold. Deleted members are in none of them."""

from collections.abc import Iterator, Mapping
from typing import IO, Any

from cmb.batch.engine import Database, add_table, identifier
from cmb.batch.progress import progress_bar
from cmb.sql import Statement
from matching.files import attributes
from matching.files.decisions import VERDICTS
from matching.people.attributes import definitions
from matching.people.preferences import GENDERS

PAGE_ROWS = 20_000

_TEXT, _INTEGER, _TIME = "VARCHAR", "INTEGER", "TIMESTAMPTZ"
_PROFILE = {
    "external_id": _TEXT,
    "name": _TEXT,
    "gender": _INTEGER,
    "birth_date": "DATE",
    "latitude": "DOUBLE",
    "longitude": "DOUBLE",
    "seeks": _INTEGER,
    "min_age": _INTEGER,
    "max_age": _INTEGER,
    "max_distance_km": _INTEGER,
    "email": _TEXT,
    "bio": _TEXT,
    "timezone": _TEXT,
    "country": _TEXT,
    "status": _TEXT,
    "last_active": _TIME,
}


def profiles(database: Database, progress: IO[str] | None, *, password_hashes: bool) -> str:
    types = _PROFILE | ({"password_hash": _TEXT} if password_hashes else {})
    # The pages come in order, and sorting rows with long bios would take far more memory.
    database.execute("SET preserve_insertion_order = true")
    defined = definitions.current()
    added = dict(attributes.exported(defined))
    copied = types | dict.fromkeys(attributes.STORED if added else (), _TEXT)
    copy_table(database, "people_profile", copied, progress, "status <> 'deleted'")
    shown = {name: f"nullif({name}, '')" if kind == _TEXT else name for name, kind in types.items()}
    for column in ("gender", "seeks"):
        names = ", ".join(f"CASE WHEN {column} & {bit} <> 0 THEN '{name}' END" for name, bit in GENDERS.items())
        shown[column] = f"concat_ws('|', {names})"
    others = ", ".join(f"{value} AS {identifier(name)}" for name, value in [*shown.items(), *added.items()][1:])
    source = attributes.parsed(defined) if added else "people_profile"
    return f"SELECT external_id AS id, {others}, CAST(id AS INTEGER) AS profile_number FROM {source}"


def decisions(database: Database, progress: IO[str] | None) -> str:
    types = {"viewer_id": _INTEGER, "candidate_id": _INTEGER, "verdict": _INTEGER, "at": _TIME}
    copy_table(database, "decisions_decision", types, progress, f"verdict >= {min(VERDICTS.values())}")
    _copy_ids(database, progress)
    decision = " ".join(f"WHEN {number} THEN '{name}'" for name, number in VERDICTS.items())
    return f"""SELECT one.external_id AS profile_id, other.external_id AS candidate_id,
            CASE verdict {decision} END AS decision, "at",
            viewer_id AS profile_number, d.candidate_id AS candidate_number
        FROM decisions_decision d
        JOIN people_profile one ON one.id = viewer_id JOIN people_profile other ON other.id = d.candidate_id
        ORDER BY profile_number, candidate_number"""


def matches(database: Database, progress: IO[str] | None) -> str:
    types = {"low_id": _INTEGER, "high_id": _INTEGER, "created_at": _TIME, "ended_at": _TIME}
    copy_table(database, "decisions_match", types, progress)
    _copy_ids(database, progress)
    return """SELECT one.external_id AS profile_id, other.external_id AS other_id, created_at AS "at", ended_at,
            low_id AS profile_number, high_id AS other_number
        FROM decisions_match
        JOIN people_profile one ON one.id = low_id JOIN people_profile other ON other.id = high_id
        ORDER BY profile_number, other_number"""


def _copy_ids(database: Database, progress: IO[str] | None) -> None:
    """Call it last, so that it has everyone whom the other table names."""
    copy_table(database, "people_profile", {"external_id": _TEXT}, progress, "status <> 'deleted'")


def copy_table(
    database: Database, table: str, types: Mapping[str, str], progress: IO[str] | None, where: str = "true"
) -> None:
    """Copy a table in pages, so that no long transaction holds the database's clean-up back."""
    # DuckDB reads times far sooner than Python makes objects of them.
    names = [f"CAST({name} AS text)" if kind in (_TIME, "DATE") else name for name, kind in types.items()]
    page = Statement(
        f"SELECT id, {', '.join(names)} FROM {table} WHERE id > :after AND {where} ORDER BY id LIMIT {PAGE_ROWS}"
    )

    def pages() -> Iterator[list[tuple[Any, ...]]]:
        after = 0
        with progress_bar("Reading", None, " rows", progress) as bar:
            while rows := page.rows(after=after):
                yield rows
                after = rows[-1][0]
                bar.update(len(rows))

    add_table(database, table, {"id": "BIGINT", **types}, pages())
