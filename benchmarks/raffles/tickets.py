"""Memory, counting, picking, and the whole draw."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping

from django.db import connection
from django.db.models import Value
from django.db.models.fields import TextField
from django.db.models.functions import Concat
from django.utils import timezone

from benchmarks.figures import Figure
from benchmarks.raffles.layouts import LayoutA, LayoutB, SqlAlone
from benchmarks.raffles.loading import load, open_raffle, write_file
from benchmarks.servers import progress
from cmb.redis.client import get_bulk_client
from crdt import get_store
from raffles.draw.record import verify
from raffles.lifecycle import draws
from raffles.models import Raffle
from raffles.prizes import awards
from raffles.tickets import indexing

FLAT = 1.5


def microseconds(calls: Mapping[str, Callable[[], object]], times: int) -> dict[str, float]:
    """The median time of each call. They take turns, so that a slow moment of the machine falls on all."""
    taken: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(times):
        for name, call in calls.items():
            started = time.perf_counter()
            call()
            taken[name].append(1e6 * (time.perf_counter() - started))
    return {name: statistics.median(each) for name, each in taken.items()}


def megabytes(pattern: str) -> float:
    client = get_bulk_client()
    return sum(client.memory_usage(key, samples=0) or 0 for key in client.scan_iter(f"crdt:{pattern}")) / 2**20


class Contest:
    """One raffle, held in every way."""

    def __init__(self, size: int, entries_each: int) -> None:
        progress(f"Loading {size:,} entries")
        self.size, self.raffle = size, open_raffle(f"of-{size}", entries_each)
        path, started = write_file(size, entries_each), time.perf_counter()
        load(path, self.raffle)
        self.load_rate = size / (time.perf_counter() - started)
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE raffles_entry, raffles_entrant")
        member = Concat("entrant", Value(":"), "trigger__key", Value(":"), output_field=TextField())
        entries = list(self.raffle.entries.annotate(member=member).values_list("member", "weight"))
        progress("Building layouts A and B")
        self.sets, self.sql = indexing.sets_of(self.raffle), SqlAlone(self.raffle.pk)
        self.a, self.b = LayoutA(get_store(), f"a:{size}", entries), LayoutB(get_store(), f"b:{size}", entries)
        self.tickets = sum(weight for _, weight in entries)
        if {self.count(), self.a.count(), self.b.count(), self.sql.count()} != {self.tickets}:
            raise RuntimeError("The counts differ")
        if {self.pick(), self.a.pick(), self.b.pick(), self.sql.pick()} - dict(entries).keys():
            raise RuntimeError("A pick is no entry")

    def count(self) -> int:
        return self.sets.totals().tickets

    def pick(self) -> str:
        return self.sets.pick()[0]

    def close_draw_and_verify(self) -> None:
        Raffle.objects.filter(pk=self.raffle.pk).update(closes_at=timezone.now())
        drawn = draws.draw(self.raffle.pk, "benchmark")
        record, manifest = verify(draws.record_file(drawn.raffle))
        if len(set(record.holders)) != 100 or manifest.weights.sum() != self.tickets:
            raise RuntimeError("The draw is wrong")


def figures(entries_each: int, *, quick: bool) -> Iterator[Figure]:
    small_size, large_size = 10_000, 200_000 if quick else 1_000_000
    small, large = Contest(small_size, entries_each), Contest(large_size, entries_each)
    yield Figure(f"load_entries, {large_size:,} rows", "rows/s", large.load_rate)
    for contest in (small, large):
        ours, at = megabytes(f"raffle:{contest.raffle.pk}:*"), f"{contest.size:,} entries"
        yield Figure.within(f"Redis memory, {at}, against B", "MB", ours, megabytes(f"{contest.b.key}+"), times=1.15)
    yield Figure(f"Redis memory, {at}, against A", "MB", ours, megabytes(f"{large.a.key}+"))

    for verb in ("count", "pick"):
        fast = {"small": small, "small A": small.a, "large": large, "large A": large.a}
        took = microseconds({name: getattr(one, verb) for name, one in fast.items()}, 2000)
        took |= microseconds({"B": getattr(large.b, verb), "SQL": getattr(large.sql, verb)}, 3)
        name, ours = f"{verb.title()}, {at}", took["large"]
        small_name = f"{verb.title()}, {small_size:,} entries"
        yield Figure.within(f"{small_name}, against A", "µs", took["small"], took["small A"], times=3)
        yield Figure.within(f"{name}, against A", "µs", ours, took["large A"], times=3)
        for layout in ("B", "SQL"):  # Their time grows with the raffle.
            yield Figure.cost(f"{name}, against {layout}", "µs", ours, took[layout], times=100).unjudged_if(quick)
        yield Figure.within(f"{name}, against {small_size:,}", "µs", ours, took["small"], times=FLAT)

    took = microseconds({"confirmed": lambda: awards.confirm_pick(large.raffle, large.pick())}, 200)
    yield Figure(f"Pick and confirm it in SQL, {at}", "µs", took["confirmed"])
    read = microseconds({"B": large.b.read}, 3)["B"] / 1e6
    small.close_draw_and_verify()  # Pays for imports.
    seconds = microseconds({"draw": large.close_draw_and_verify}, 1)["draw"] / 1e6
    name = f"Close, draw 100 winners and verify, {at} of {large_size // entries_each:,} people, against a read of B"
    yield Figure.within(name, "s", seconds, read, times=3).unjudged_if(quick)
