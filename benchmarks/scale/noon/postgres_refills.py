"""Refills without Redis: the product's arithmetic, over a narrow table that is sorted by place and has the vectors."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from django.db import connection

from benchmarks.feed.city import Columns, Member
from benchmarks.feed.postgres_alone import PLACE, SUIT_SQL
from benchmarks.scale.noon.postgres_alone import mutual_friends
from benchmarks.scale.storing import copy_into, execute
from cmb.sql import Statement
from matching.decisions.models import Verdict
from matching.learning.models import Version
from matching.learning.numeric.choices import hash_to_fraction
from matching.learning.numeric.rankers import MutualRanker, make_lists
from matching.learning.numeric.tastes import APPEAL, TASTE, Prior, fit_one
from matching.learning.rankers import POOL
from matching.learning.refills import LATEST_OF_EACH_VERDICT, LENGTH
from matching.learning.vectors import FLOAT
from matching.learning.versions import table_of
from matching.people.attributes import definitions
from matching.people.attributes.packing import Layout, layout_of
from matching.people.preferences import TRAIT_COLUMNS, today

POLL_SECONDS = 0.02
KM_PER_DEGREE = 108  # A little under, so that a circle of degrees holds all who are in reach.

_VECTORS_SQL = "string_agg(COALESCE(vector, :newcomer), ''::bytea)"
_LATEST_SQL = f"""(SELECT verdict, candidate_id FROM decisions_decision WHERE viewer_id = :viewer AND verdict = {{}}
    ORDER BY at DESC LIMIT {LATEST_OF_EACH_VERDICT})"""
_decided = Statement(
    f"""SELECT count(*) FILTER (WHERE verdict = {Verdict.LIKE}), {_VECTORS_SQL} FROM (
        SELECT verdict, (SELECT vector FROM baseline_person WHERE id = d.id) FROM (SELECT 0 AS verdict, :viewer AS id
        UNION ALL {_LATEST_SQL.format(Verdict.LIKE)} UNION ALL {_LATEST_SQL.format(Verdict.PASS)}) d) decided"""
)
_replace = Statement("UPDATE baseline_list SET people = ARRAY(SELECT value FROM INTEGERS(:ids)) WHERE viewer = :viewer")
_take = Statement(
    """UPDATE baseline_pace SET due = false, taken = true
    WHERE viewer = (SELECT viewer FROM baseline_pace WHERE due LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING viewer"""
)
_finish = Statement("UPDATE baseline_pace SET taken = false WHERE viewer = :viewer")
_backlog = Statement("SELECT count(*) FROM baseline_pace WHERE due OR taken")


class Refiller:
    def __init__(self, version: Version) -> None:
        self.version = version
        self.prior = Prior(np.array(version.parameters["mean"]), np.array(version.parameters["covariance"]))
        self.newcomer = np.array(version.parameters["newcomer"], FLOAT).tobytes()
        layout = layout_of(definitions.current())
        dealbreakers = " AND ".join([*_meets(layout, "v", "c"), *_meets(layout, "c", "v")])
        # Cell by cell, nearest first, and in each only the ages sought. OFFSET 0 holds the planner to that.
        self._pool = Statement(
            f"""SELECT string_agg(int4send(id), ''::bytea), {_VECTORS_SQL} FROM (
                SELECT c.id, c.vector FROM baseline_person v, LATERAL (
                    SELECT cell, gender FROM baseline_cell
                    WHERE place <@ circle(v.place, v.max_distance_km / {KM_PER_DEGREE}.0) AND gender & v.seeks <> 0
                    ORDER BY place <-> v.place OFFSET 0
                ) near, LATERAL (
                    SELECT c.id, c.vector FROM baseline_person c WHERE c.cell = near.cell AND c.gender = near.gender
                    AND c.born BETWEEN :today - (v.max_age + 1) * 10000 AND :today - v.min_age * 10000
                    AND {SUIT_SQL} AND {dealbreakers} OFFSET 0
                ) c
                WHERE v.id = :viewer
                AND c.id NOT IN (SELECT candidate_id FROM decisions_decision WHERE viewer_id = :viewer)
                AND (SELECT verdict FROM decisions_decision WHERE viewer_id = c.id AND candidate_id = v.id)
                    IS DISTINCT FROM {Verdict.PASS}
                LIMIT {POOL}) pool"""
        )

    def list_for(self, viewer: int) -> list[int]:
        [(likes, own_and_decided)] = _decided.rows(viewer=viewer, newcomer=self.newcomer)
        [(pool, vectors)] = self._pool.rows(viewer=viewer, newcomer=self.newcomer, today=today())
        ids = np.array([viewer, *np.frombuffer(pool, ">i4").tolist()], np.int32)
        known = self._records(own_and_decided)
        records = np.concatenate([known[:1], self._records(vectors)])
        records[0, TASTE] = fit_one(self.prior, known[0, APPEAL], known[1:, APPEAL], np.arange(len(known) - 1) < likes)
        ranker, rows = MutualRanker(records, self.version.parameters["friend_weight"]), np.arange(len(ids), dtype="i4")
        luck = hash_to_fraction(ids[:1], ids[:1], today())
        [listed] = make_lists(
            ranker, rows[:1], rows[None, 1:], LENGTH, luck, lambda _, some: mutual_friends(viewer, ids[some].tolist())
        )
        return list(ids[listed].tolist())

    def _records(self, vectors: bytes) -> Any:
        return np.frombuffer(bytearray(vectors), FLOAT).reshape(-1, self.version.dimensions)


def work(version: Version) -> None:
    refiller = Refiller(version)
    execute("SET synchronous_commit = off")  # Lists are as easily lost in Redis.
    while True:
        if not (taken := _take.rows()):
            time.sleep(POLL_SECONDS)
        for (viewer,) in taken:
            _replace.rows(viewer=viewer, ids=refiller.list_for(viewer))
            _finish.rows(viewer=viewer)


def backlog() -> int:
    return int(_backlog.rows()[0][0])


def reset(members: Sequence[Member]) -> None:
    execute("TRUNCATE baseline_pace, baseline_list")
    viewers = [member.pk for member in members]
    copy_into("baseline_pace", {"viewer": viewers})
    lists = [f"{{{','.join(map(str, member.lists[0].tolist()))}}}" for member in members]
    copy_into("baseline_list", {"viewer": viewers, "people": lists})


def check(version: Version, members: Sequence[Member]) -> None:
    """Its lists are not quite ours, since people who are equally near enter the pool in another order."""
    refiller, shared, total = Refiller(version), 0, 0
    for member in members:
        listed = refiller.list_for(member.pk)
        if len(listed) != len(member.lists[0]) or not set(listed) <= member.showable:
            raise RuntimeError(f"The baseline made member {member.pk} a wrong list")
        shared, total = shared + len(np.intersect1d(listed, member.lists[0])), total + len(listed)
    if shared < total / 2:
        raise RuntimeError(f"The baseline's lists have only {shared} of the {total} people on ours")


def store(version: Version, kinds: Columns) -> None:
    layout = layout_of(definitions.current())
    records = np.frombuffer(layout.read(kinds["packed_record"]), layout.dtype)
    fields = {_column(layout, name): records[name].astype(np.int64) for name in layout.dtype.names or ()}
    execute(f"CREATE TEMPORARY TABLE kind (kind integer, {', '.join(f'{name} bigint' for name in fields)})")
    copy_into("kind", {"kind": kinds["id"]} | fields)
    execute("CREATE TEMPORARY TABLE vectors (id integer, vector bytea)")
    with connection.cursor() as cursor, cursor.copy("COPY vectors FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int4", "bytea"])
        for rows in table_of(version).scan_packed():
            for row in rows:
                copy.write_row(row)
    execute(
        f"""ANALYZE kind, vectors; SET work_mem = '1GB';
        CREATE UNLOGGED TABLE baseline_person AS
            SELECT {", ".join([*TRAIT_COLUMNS, *fields])}, x, y, z, reach, {PLACE.format("")} AS place, vector
            FROM people_profile JOIN kind ON kind = id % {len(records)} LEFT JOIN vectors USING (id)
            WHERE status = 'active' ORDER BY cell, gender, born;
        CREATE UNIQUE INDEX ON baseline_person (id);
        CREATE INDEX ON baseline_person (cell, gender, born);
        CREATE UNLOGGED TABLE baseline_cell AS
            SELECT DISTINCT ON (cell, gender) cell, gender, place FROM baseline_person;
        CREATE INDEX ON baseline_cell USING gist (place);
        CREATE UNLOGGED TABLE baseline_list (viewer integer PRIMARY KEY, people integer[]);
        CREATE UNLOGGED TABLE baseline_pace (viewer integer PRIMARY KEY, likes integer DEFAULT 0,
            passes integer DEFAULT 0, due boolean DEFAULT false, taken boolean DEFAULT false);
        DROP TABLE kind, vectors; RESET work_mem"""
    )


def _meets(layout: Layout, seeker: str, sought: str) -> Iterator[str]:
    """The dealbreakers as tests of bits, on the records that `attributes.packing` describes."""
    for number, word in enumerate(layout.words):
        lacks, refuses = f"{sought}.{_column(layout, word.lacks)}", f"{seeker}.{_column(layout, word.refuses)}"
        single = 0  # The runs in which a person has just one bit, which one test covers.
        for place in (one for one in layout.places.values() if one.word == number):
            run = (1 << place.run) - 1 << place.shift
            if place.definition.kind == "choices":
                yield f"~({lacks} | {refuses}) & {_bigint(run)} <> 0"
            else:
                single |= run
        yield f"~{lacks} & {refuses} & {_bigint(single)} = 0"
    for names in layout.numbers.values():
        value, low, high = (_column(layout, name) for name in names)
        highest = f"{np.iinfo(layout.dtype[names.high]).max} - {seeker}.{high}"
        yield f"({sought}.{value} = 0 OR {sought}.{value} BETWEEN {seeker}.{low} AND {highest})"


def _column(layout: Layout, field: str) -> str:
    return f"field_{(layout.dtype.names or ()).index(field)}"


def _bigint(bits: int) -> str:
    return f"CAST(x'{bits:016x}' AS bigint)"
