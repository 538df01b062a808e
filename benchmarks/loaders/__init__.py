"""The loaders and exports, on PostgreSQL. Times are of whole commands, start-up included.

The `feed` benchmark reports `feed_figures`, and the `staff` benchmark `staff_figures`.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.figures import Figure
from benchmarks.loaders.rig import Cost, Rig, rig
from benchmarks.release import extract_release
from cmb.batch.engine import literal
from matching.feed.recommendations import Recommendations
from matching.people.geo import GeoIndex

VERSIONS = "learning_version"
HISTORY_TABLES = ("decisions_decision", "decisions_match", "people_block", "chat_change", "chat_changecounter")
# What is emptied before a load, if not just these. Messages need the matches of the load before them.
EMPTIED = {
    "profiles": (*HISTORY_TABLES, "people_profile"),
    "messages": ("chat_message", "chat_thread"),
    "entries": ("raffles_raffle",),
}
OPTIONS = {"vectors": ("--model", "als", "--side", "item"), "entries": ("--raffle", "growth", "--create")}
ADD_PLAN = "from matching.people.models import Plan; Plan.objects.create(key='plus', name='Plus')"
# What a load must have left, one for each row of its file.
WRITTEN = {
    "profiles": "SELECT count(*) FROM people_profile",
    "decisions": "SELECT count(*) FROM decisions_decision",
    "matches": "SELECT count(*) / 2 FROM decisions_matchside",
    "messages": "SELECT count(*) FROM chat_message",
    "blocks": "SELECT count(*) FROM people_block",
    "contacts": "SELECT count(*) * 100 FROM contacts_contactlist WHERE length(hashes) > 0",
    "plans": "SELECT count(*) FROM people_membership",
    "vectors": f"SELECT rows FROM {VERSIONS} ORDER BY id DESC LIMIT 1",
    "entries": "SELECT count(*) FROM raffles_entry",
    "photos": "SELECT count(*) FROM people_photo WHERE state = 'shown'",
}
# The rows on which a loader and its baseline must agree.
_DECISIONS = "SELECT viewer_id, candidate_id, verdict, awaiting, at, round(gap * 1e9) FROM decisions_decision"
_SIDES = "SELECT owner_id, other_id, created_at FROM decisions_matchside"
_CHANGES = "SELECT owner_id, kind FROM chat_change"
OUTCOMES = {
    "profiles": ["SELECT external_id, name, fingerprint, x::real, y::real, z::real, reach::real FROM people_profile"],
    "decisions": [_DECISIONS, _SIDES, _CHANGES],
    "matches": [_DECISIONS, _SIDES, _CHANGES],
    "messages": [
        "SELECT match_id, sender_id, text, date_trunc('second', created_at) FROM chat_message",
        "SELECT match_id, owner_id, unread, last_at::date, read_until::date FROM chat_thread",
    ],
    "blocks": ["SELECT blocker_id, blocked_id, created_at, known_name FROM people_block"],
}
TABLE_ROWS = {"decisions": 300_000, "matches": 60_000, "messages": 300_000, "blocks": 300_000}
USUAL_ROWS = {
    "profiles": 50_000,
    "recommendations": 1_000_000,
    "contacts": 200_000,
    "decisions": 200_000,
    "matches": 20_000,
    "messages": 100_000,
    "blocks": 50_000,
    "photos": 60,
    "plans": 20_000,
    "vectors": 20_000,
    "entries": 50_000,
}
PARTS = ("feed", "tables", "growth", "release")
EXPORTS = ("profiles", "decisions", "matches", "messages", "blocks", "photos")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--part", nargs="+", choices=PARTS, default=PARTS, help="run only these parts")
    parser.add_argument("--kinds", nargs="+", choices=USUAL_ROWS, help="of the growth part, only these and profiles")


def run(options: Namespace) -> Iterator[Figure]:
    parts = {"feed": feed_figures, "tables": _table_figures, "growth": _growth_figures, "release": _release_figures}
    for name in options.part:
        yield from parts[name](options)


def feed_figures(options: Namespace) -> Iterator[Figure]:
    people, rows = (30_000, 1_000_000) if options.quick else (200_000, 10_000_000)
    with rig() as bench:
        yield _against_copy(bench, "profiles", people, people).unjudged_if(options.quick)
        file = bench.file("recommendations", rows, people)
        baseline = bench.baseline("recommendations", file)
        last = rows // 100 - 1
        key, expected = _best_first(bench, file, last)
        members = [str(one).encode() for one in expected]
        _confirm("The baseline's list", bench.redis.zrevrange(f"baseline:als:{key}", 0, -1), members)
        bench.redis.flushall()
        ours = _load_recommendations(bench, file, rows)
        name = f"load_recommendations, {rows:,} unsorted rows"
        rates = rows / ours.seconds, rows / baseline.seconds
        yield Figure.rate(f"{name}, against batched ZADD", "rows/s", *rates, times=1.5).unjudged_if(options.quick)
        yield Figure.at_most(f"{name}, peak memory", "MiB", ours.mebibytes, 1024)


def staff_figures(options: Namespace) -> Iterator[Figure]:
    yield from _table_figures(options)
    yield from _growth_figures(options)


def _table_figures(options: Namespace) -> Iterator[Figure]:
    people, scale = (5000, 0.2) if options.quick else (50_000, 1)
    with rig() as bench:
        _load(bench, "profiles", people, people)
        for kind, rows in TABLE_ROWS.items():
            yield _against_copy(bench, kind, int(rows * scale), people).unjudged_if(options.quick)


def _growth_figures(options: Namespace) -> Iterator[Figure]:
    usual = {kind: rows // (20 if options.quick else 1) for kind, rows in USUAL_ROWS.items()}
    wanted = {"profiles", *(getattr(options, "kinds", None) or usual)}
    wanted |= {"matches"} if "messages" in wanted else set()
    at_usual_size: dict[str, Cost] = {}
    with rig() as bench:
        bench.cmb("shell", "-c", ADD_PLAN)
        for factor in (1, 10):
            for kind in filter(wanted.__contains__, usual):
                rows = usual[kind] * factor
                for command, cost in _load_and_export(bench, kind, rows, usual["profiles"] * factor):
                    small = at_usual_size.setdefault(command, cost)
                    if factor > 1:
                        name = f"{command}, {rows:,} rows against {usual[kind]:,}"
                        yield Figure.within(f"{name}, time", "s", cost.seconds, small.seconds, times=12)
                        memory = Figure.within(
                            f"{name}, peak memory", "MiB", cost.mebibytes, small.mebibytes, times=1.5
                        )
                        yield memory.unjudged_if(options.quick)  # Small files do not fill the buffers.


def _load_and_export(bench: Rig, kind: str, rows: int, people: int) -> Iterator[tuple[str, Cost]]:
    if kind == "recommendations":
        yield "load_recommendations", _load_recommendations(bench, bench.file(kind, rows, people), rows)
    else:
        yield f"load_{kind}", _load(bench, kind, rows, people)
    if kind in EXPORTS:
        target = bench.folder / "export.csv"
        cost = bench.cmb(f"export_{kind}", target)
        with target.open("rb") as file:
            _confirm(f"The export of {kind}", sum(1 for _ in file) - 1, rows)
        yield f"export_{kind}", cost


def _release_figures(options: Namespace) -> Iterator[Figure]:
    """The same files through the release's commands and today's, each on servers of its own."""
    people = 10_000 if options.quick else 100_000
    with TemporaryDirectory() as folder, rig(extract_release(Path(folder))) as then, rig() as now:
        for kind, rows in (("profiles with e-mails", people), ("blocks", people * 2), ("decisions", people * 2)):
            table, seconds = kind.split()[0], []
            for bench in (now, then):
                bench.empty(*HISTORY_TABLES)
                seconds.append(bench.cmb(f"load_{table}", bench.file(kind, rows, people)).seconds)
                _confirm(f"The number of {table}", bench.value(WRITTEN[table]), rows)
            figure = Figure.within(f"{rows:,} {kind}, against the release", "s", seconds[0], seconds[1], times=1)
            yield figure.unjudged_if(options.quick)


def _against_copy(bench: Rig, kind: str, rows: int, people: int) -> Figure:
    def outcome() -> list[object]:
        return [bench.value(f"SELECT sum(hashtext(found::text)) FROM ({query}) found") for query in OUTCOMES[kind]]

    baseline, theirs = _load(bench, kind, rows, people, baseline=True), outcome()
    ours = _load(bench, kind, rows, people)
    _confirm(f"The digest of what load_{kind} wrote", outcome(), theirs)
    rates = rows / ours.seconds, rows / baseline.seconds
    return Figure.rate(f"load_{kind}, {rows:,} rows, against COPY", "rows/s", *rates, times=1)


def _load(bench: Rig, kind: str, rows: int, people: int, *, baseline: bool = False) -> Cost:
    file = bench.file(kind, rows, people)
    bench.empty(*EMPTIED.get(kind, HISTORY_TABLES))
    cost = bench.baseline(kind, file) if baseline else bench.cmb(f"load_{kind}", file, *OPTIONS.get(kind, ()))
    _confirm(f"The number of {kind}", bench.value(WRITTEN[kind]), rows)
    if kind == "profiles":
        indexed = GeoIndex(bench.redis).count()
        _confirm("The geo index", indexed, rows)
        bench.database.execute("VACUUM ANALYZE people_profile")
    return cost


def _load_recommendations(bench: Rig, file: Path, rows: int) -> Cost:
    cost = bench.cmb("load_recommendations", file)
    _confirm("The number of lists", sum(1 for _ in bench.redis.scan_iter("rec:*", 10_000)), rows // 100)
    lists = Recommendations(bench.redis, bench.value("SELECT id FROM feed_recommender WHERE name = 'als'"))
    for person in (0, rows // 200, rows // 100 - 1):
        key, expected = _best_first(bench, file, person)
        _confirm("A list", lists.read(key).tolist(), expected)
    return cost


def _best_first(bench: Rig, file: Path, person: int) -> tuple[int, list[int]]:
    """A person's key, and the keys that the file recommends to them."""
    query = f"SELECT candidate_id FROM {literal(str(file))} WHERE profile_id = 'u{person}' ORDER BY score DESC"
    names = [f"u{person}", *(name for (name,) in duckdb.execute(query).fetchall())]
    keys = dict(
        bench.database.execute("SELECT external_id, id FROM people_profile WHERE external_id = ANY(%s)", [names])
    )
    return keys[names[0]], [keys[name] for name in names[1:]]


def _confirm(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise AssertionError(f"{what} is wrong: {found} instead of {expected}")
