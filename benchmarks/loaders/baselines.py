"""Each loader as a data engineer would write it for one known file: `COPY` and SQL in one transaction, or ZADD.

The scripts in `staging/` make the product's checks of these files' columns, and refuse the whole file for one bad row.
They take no locks against live traffic, and read no other format.

python -m benchmarks.loaders.baselines KIND FILE
"""

import sys
from pathlib import Path
from typing import Any

import django

django.setup()

from django.db import connection, transaction  # noqa: E402

from cmb.redis.client import get_bulk_client  # noqa: E402

SCRIPTS = Path(__file__).with_name("staging")
LISTS_PER_TRIP = 200


def load_table(kind: str, path: Path) -> None:
    before, _, after = (SCRIPTS / f"{kind}.sql").read_text().partition("-- COPY\n")
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute((SCRIPTS / "shared.sql").read_text() + before)
        with cursor.copy("COPY staged FROM STDIN (FORMAT csv, HEADER)") as copy, path.open("rb") as file:
            while block := file.read(2**20):
                copy.write(block)
        cursor.execute(f"ANALYZE staged; {after}")
        if kind in ("decisions", "matches"):
            cursor.execute((SCRIPTS / "open_matches.sql").read_text())
        if kind in ("decisions", "matches", "messages"):
            cursor.execute((SCRIPTS / "changes.sql").read_text())
    if kind == "profiles":
        from matching.people import indexing

        indexing.reindex(get_bulk_client(), range(1, indexing.last_profile_id() + 1))


def load_recommendations(path: Path) -> None:
    """DuckDB reads and groups the file, and each list is one ZADD in a pipeline. It checks only that ids are known."""
    import duckdb
    import pyarrow as pa

    from matching.people.models import Profile

    names, keys = zip(*Profile.objects.values_list("external_id", "pk"), strict=True)
    duckdb.register("people", pa.table({"name": names, "key": keys}))
    query = """SELECT 'baseline:' || model || ':' || coalesce(owner.key, error('Unknown id')),
            flatten(list([score::VARCHAR, coalesce(candidate.key, error('Unknown id'))::VARCHAR] ORDER BY score DESC))
        FROM read_csv(?) LEFT JOIN people owner ON owner.name = profile_id
        LEFT JOIN people candidate ON candidate.name = candidate_id GROUP BY model, owner.key"""
    lists = duckdb.execute(query, [str(path)])
    pipeline: Any = get_bulk_client().pipeline(transaction=False)
    while some := lists.fetchmany(LISTS_PER_TRIP):
        for key, members in some:
            pipeline.unlink(key).execute_command("ZADD", key, *members)
        pipeline.execute()


if __name__ == "__main__":
    kind, path = sys.argv[1], Path(sys.argv[2])
    load_recommendations(path) if kind == "recommendations" else load_table(kind, path)
