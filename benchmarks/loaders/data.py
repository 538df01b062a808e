"""Seeded, invented batch files, with their rows in no useful order."""

from pathlib import Path

import duckdb
import numpy as np
from PIL import Image

from cmb.batch.engine import literal

GENDER = "['woman', 'man', 'woman', 'man', 'nonbinary'][1 + pick(i, {salt}, 5)]"
AT = "strftime(TIMESTAMP '2025-01-01' + to_seconds(pick(i, 9, 30000000)), '%Y-%m-%dT%H:%M:%SZ')"

# Row i of each kind. `one(i)` and `other(i)` are the people of the i-th of many distinct, unordered pairs.
ROWS = {
    "profiles": f"""'u' || i AS id, 'Person ' || pick(i, 1, 5000) AS name, {GENDER.format(salt=2)} AS gender,
        DATE '1970-01-01' + pick(i, 3, 12000) AS birth_date,
        round(40.5 + (pick(i, 4, 20000) + pick(i, 5, 20000)) / 1e5, 5) AS latitude,
        round(-74.2 + (pick(i, 6, 25000) + pick(i, 7, 25000)) / 1e5, 5) AS longitude,
        {GENDER.format(salt=8)} AS seeks, 18 + pick(i, 9, 15) AS min_age, 35 + pick(i, 10, 30) AS max_age,
        [10, 25, 50][1 + pick(i, 11, 3)] AS max_distance_km""",
    # 100 for each person.
    "recommendations": """'u' || i // 100 AS profile_id, 'als' AS model,
        'u' || (i // 100 + 1 + (pick(i // 100, 1, people()) + i % 100 * 97) % (people() - 1)) % people()
            AS candidate_id,
        pick(i, 2, 1000000000) / 1e9 AS score""",
    # One row in ten answers the row before it.
    "decisions": f"""'u' || CASE WHEN i % 10 = 9 THEN other(i - 1) ELSE one(i) END AS profile_id,
        'u' || CASE WHEN i % 10 = 9 THEN one(i - 1) ELSE other(i) END AS candidate_id,
        ['like', 'pass', 'pass', 'seen'][1 + pick(i, 1, 4)] AS decision, {AT} AS "at" """,
    "matches": f"""'u' || one(i) AS profile_id, 'u' || other(i) AS other_id, {AT} AS "at" """,
    # Ten for each of the first matches.
    "messages": f"""'u' || if(i % 2 = 0, one(i // 10), other(i // 10)) AS sender_id,
        'u' || if(i % 2 = 0, other(i // 10), one(i // 10)) AS recipient_id,
        'Hello, number ' || i || repeat(' and so on', pick(i, 1, 8)) AS text, {AT} AS "at" """,
    # 100 for each person, one in five a phone number.
    "contacts": """'u' || i // 100 AS profile_id, if(i % 5 = 0, '+1212' || (2000000 + pick(i, 1, people())),
        'c' || pick(i, 1, people() * 4) || '@example.com') AS contact""",
    "plans": f"""'u' || i AS profile_id, 'plus' AS plan, DATE '2090-01-01' + pick(i, 1, 365) AS until, {AT} AS as_of""",
    # Item factors of 32 numbers.
    "vectors": """'u' || i AS profile_id,
        list_transform(range(32), lambda n: (pick(i * 32 + n, 1, 2000) - 1000) / 1000) AS features""",
    # Five for each guest.
    "entries": "'guest' || i // 5 AS bundle, 't' || i % 5 AS trigger, 1 + pick(i, 1, 25) AS weight",
    "photos": "'u' || i AS profile_id, 'picture-' || i || '.jpg' AS file",
    "blocks": f"""'u' || one(i) AS profile_id, 'u' || other(i) AS blocked_id, {AT} AS "at" """,
}
ROWS["profiles with e-mails"] = f"{ROWS['profiles']}, 'u' || i || '@example.com' AS email"


def write_pictures(folder: Path, count: int) -> None:
    for number in range(count):
        pixels = np.random.default_rng(number).integers(0, 256, (40, 30, 3), dtype=np.uint8)
        Image.fromarray(pixels).resize((900, 1200), Image.Resampling.BILINEAR).save(folder / f"picture-{number}.jpg")


def write_file(path: Path, kind: str, rows: int, people: int) -> Path:
    if kind == "photos":
        write_pictures(path.parent, rows)
    with duckdb.connect() as database:
        database.execute(f"""
            SET enable_progress_bar = false;
            CREATE MACRO people() AS {people};
            CREATE MACRO pick(i, salt, n) AS CAST(hash(i * 16 + salt) % n AS INTEGER);
            CREATE MACRO one(i) AS i % people();
            CREATE MACRO other(i) AS
                (one(i) + 1 + (pick(one(i), 0, people()) + i // people()) % (people() // 2 - 1)) % people();
            COPY (SELECT {ROWS[kind]} FROM range({rows}) numbers(i) ORDER BY hash(i)) TO {literal(str(path))}""")
    return path
