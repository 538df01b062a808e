"""Turns a raffle that is kept in a Roshi farm into rows for the loader. It only reads the farm."""

from collections.abc import Iterator
from pathlib import Path

from cmb.batch.engine import Database, add_table, literal
from cmb.batch.problems import BadFile, quoted
from crdt import Config, CrdtError, Store

PAGE = 20_000
# A bundle may itself hold colons, so members are split from the right.
_FORMS = {"A": "(?s)(.+):([^:]+):[0-9]+", "B": "(?s)(.+):([^:]+)"}
_EXPECTED = {"A": "<bundle>:<trigger>:<n>", "B": "<bundle>:<trigger>"}
# Roshi's clients score by seconds, milliseconds, microseconds or nanoseconds. From 2001 on, the size says which.
_TIME = """CASE WHEN min(score) >= 1e9 AND min(score) < 1e21 THEN make_timestamp(CAST(
    min(score) / pow(1000, floor((log10(min(score)) - 9) / 3)) * 1e6 AS BIGINT)) END"""
_ROWS = {
    "A": f'SELECT bundle, trigger, count(*) AS weight, {_TIME} AS "at" FROM parts GROUP BY bundle, trigger',
    "B": "SELECT bundle, trigger, score AS weight FROM parts",
}


def copy_raffle(farm: str, key: str, layout: str, database: Database, target: Path) -> None:
    """Write a Parquet file of entries. In layout A, the tickets of a bundle and trigger become one entry."""
    try:
        add_table(database, "members", {"member": "VARCHAR", "score": "DOUBLE"}, _pages(farm, key))
    except CrdtError as error:
        raise BadFile(f"Cannot read the farm: {error}") from None
    except UnicodeDecodeError as error:
        raise BadFile(f"The member {error.object[:60]!r} is not UTF-8 text.") from None
    if not database.sql("FROM members LIMIT 1").fetchall():
        raise BadFile("The farm holds nothing under that key.")
    form = literal(_FORMS[layout])
    if odd := database.sql(
        f"SELECT member FROM members WHERE NOT regexp_full_match(member, {form}) LIMIT 1"
    ).fetchall():
        raise BadFile(f"The member {quoted(odd[0][0])} is not {_EXPECTED[layout]}, as layout {layout} has it.")
    parts = f"SELECT unnest(regexp_extract(member, '^' || {form} || '$', ['bundle', 'trigger'])), score FROM members"
    database.execute(f"COPY (WITH parts AS ({parts}) {_ROWS[layout]} ORDER BY ALL) TO {literal(str(target))}")


def _pages(farm: str, key: str) -> Iterator[list[tuple[str, float]]]:
    store = Store(Config(farm, repair_strategy="NoRepairs"))
    start = None
    while page := store.select([key], limit=PAGE, start=start)[0]:
        yield [(record.member.decode(), record.score) for record in page]
        start = page[-1].cursor
    store.close()
