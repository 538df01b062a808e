"""What the exports hold. Deleted members are in none of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa

from cmb.batch.engine import Database, add_table, identifier
from cmb.batch.progress import progress_bar
from cmb.sql import Statement
from matching.files import attributes
from matching.files.decisions import VERDICTS
from matching.files.messages import ID_PREFIX
from matching.people.attributes import definitions
from matching.people.photos import file_name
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
    "language": _TEXT,
    "status": _TEXT,
    "last_active": _TIME,
    "created_at": _TIME,
    "prompts_json": _TEXT,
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
    shown["joined_at"] = shown.pop("created_at")
    shown["prompts"] = f"nullif({shown.pop('prompts_json')}, '[]')"
    others = ", ".join(f"{value} AS {identifier(name)}" for name, value in [*shown.items(), *added.items()][1:])
    source = attributes.parsed(defined) if added else "people_profile"
    return f"SELECT external_id AS id, {others}, CAST(id AS INTEGER) AS profile_number FROM {source}"


def decisions(database: Database, progress: IO[str] | None) -> Iterator[str]:
    page = f"""SELECT viewer_id, candidate_id, verdict, CAST(at AS text), CASE WHEN withdrawn THEN '' ELSE note END
        FROM decisions_decision
        WHERE (viewer_id, candidate_id) > (:first, :second) AND verdict >= {min(VERDICTS.values())}
        ORDER BY viewer_id, candidate_id"""
    decision = " ".join(f"WHEN {number} THEN '{name}'" for name, number in VERDICTS.items())
    shown = f"""one_id AS profile_id, other_id AS candidate_id, CASE verdict {decision} END AS decision, "at",
        one AS profile_number, other AS candidate_number, nullif(note, '') AS note"""
    types = {"one": _INTEGER, "other": _INTEGER, "verdict": _INTEGER, "at": _TIME, "note": _TEXT}
    return _pages_of_pairs(database, page, types, shown)


def blocks(database: Database, progress: IO[str] | None) -> Iterator[str]:
    page = """SELECT blocker_id, blocked_id, CAST(created_at AS text) FROM people_block
        WHERE (blocker_id, blocked_id) > (:first, :second) AND NOT inherited ORDER BY blocker_id, blocked_id"""
    shown = 'one_id AS profile_id, other_id AS blocked_id, "at", one AS profile_number, other AS blocked_number'
    return _pages_of_pairs(database, page, {"one": _INTEGER, "other": _INTEGER, "at": _TIME}, shown)


def messages(database: Database, progress: IO[str] | None) -> Iterator[str]:
    """Without those taken back, or of ended matches: their two people no longer see them."""
    page = """SELECT g.id, g.sender_id, t.owner_id, g.text, CAST(g.created_at AS text), g.client_id, g.public_id,
            coalesce(g.created_at <= t.read_until, false)
        FROM chat_message g CROSS JOIN chat_thread t
        WHERE g.id > :first AND g.retracted_at IS NULL AND t.match_id = g.match_id AND t.owner_id <> g.sender_id
            AND (SELECT ended_at FROM decisions_match WHERE id = g.match_id) IS NULL
        ORDER BY g.id"""
    types = {"id": "BIGINT", "one": _INTEGER, "other": _INTEGER, "text": _TEXT, "at": _TIME}
    types |= {"client_id": _TEXT, "public_id": _TEXT, "is_read": "BOOLEAN"}
    shown = f"""one_id AS sender_id, other_id AS recipient_id, text, "at",
        if(starts_with(client_id, '{ID_PREFIX}'), client_id[{len(ID_PREFIX) + 1}:], public_id) AS id,
        if(is_read, 'yes', 'no') AS "read", one AS sender_number, other AS recipient_number"""
    return _pages_of_pairs(database, page, types, shown)


def photos(database: Database, progress: IO[str] | None) -> Iterator[str]:
    page = """SELECT id, external_id, photo_keys FROM people_profile
        WHERE id > :first AND photo_keys <> '' AND status <> 'deleted' ORDER BY id"""
    types = {"profile_id": _TEXT, "file": _TEXT, "position": _INTEGER, "profile_number": _INTEGER}
    for people in _pages(page):
        rows = [(one, file_name(key), n, pk) for pk, one, keys in people for n, key in enumerate(keys.split())]
        add_table(database, "page", types, [rows])
        yield "FROM page ORDER BY profile_number, position"


def _pages(query: str) -> Iterator[list[tuple[Any, ...]]]:
    """At least one. The query is ordered by its first columns, and starts after `:first`, or that and `:second`."""
    statement = Statement(f"{query} LIMIT {PAGE_ROWS}")
    rows = statement.rows(first=0, second=0)
    yield rows
    while len(rows) == PAGE_ROWS and (rows := statement.rows(first=rows[-1][0], second=rows[-1][1])):
        yield rows


def _pages_of_pairs(database: Database, query: str, types: Mapping[str, str], shown: str) -> Iterator[str]:
    """A query for each page of rows about two people, `one` and `other`, with their ids as `one_id` and `other_id`.

    Only the ids are held throughout. Someone who joins meanwhile is left out, as the deleted are.
    """
    numbers, ids = [np.zeros(1, dtype=np.int32)], [pa.nulls(1, pa.large_string())]
    for people in _pages(
        "SELECT id, external_id FROM people_profile WHERE id > :first AND status <> 'deleted' ORDER BY id"
    ):
        numbers.append(np.array([pk for pk, _ in people], dtype=np.int32))
        ids.append(pa.array([one for _, one in people], pa.large_string()))
    known, names = np.concatenate(numbers), pa.concat_arrays(ids)

    def ids_of(wanted: Sequence[int]) -> pa.Array:
        found = np.searchsorted(known, wanted, side="right") - 1
        return names.take(np.where(known[found] == wanted, found, 0))

    typed = ", ".join(f"CAST({identifier(name)} AS {kind}) AS {identifier(name)}" for name, kind in types.items())
    database.execute("SET preserve_insertion_order = true")
    for rows in _pages(query):
        columns = {name: [row[position] for row in rows] for position, name in enumerate(types)}
        database.register(
            "page", pa.table(columns | {f"{side}_id": ids_of(columns[side]) for side in ("one", "other")})
        )
        yield f"""SELECT {shown} FROM (SELECT {typed}, one_id, other_id FROM page)
            WHERE one_id IS NOT NULL AND other_id IS NOT NULL"""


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
