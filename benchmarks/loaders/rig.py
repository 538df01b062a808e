"""Runs commands, each in a process of its own as a user would, on a private PostgreSQL and Redis."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from redis import Redis

from benchmarks.loaders.data import write_file
from benchmarks.servers import postgres_server, progress, redis_server
from cmb.redis.client import connect

# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, "-m", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - started, peak)
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


@dataclass
class Rig:
    folder: Path
    environment: dict[str, str]
    database: psycopg.Connection[Any]
    redis: Redis
    #: The folder of the code to run, if not this one.
    source: Path | None = None

    def file(self, kind: str, rows: int, people: int) -> Path:
        return write_file(self.folder / f"{kind}-{rows}.csv", kind, rows, people)

    def cmb(self, *arguments: str | Path) -> Cost:
        return self._measure("cmb", *arguments)

    def baseline(self, kind: str, file: Path) -> Cost:
        return self._measure("benchmarks.loaders.baselines", kind, file)

    def value(self, query: str) -> Any:
        return self.database.execute(query.encode()).fetchall()[0][0]

    def empty(self, *tables: str) -> None:
        self.database.execute(f"TRUNCATE {', '.join(tables)} RESTART IDENTITY CASCADE; CHECKPOINT".encode())
        self.redis.flushall()

    def _measure(self, *arguments: str | Path) -> Cost:
        progress(" ".join(Path(argument).name for argument in arguments))
        output = subprocess.check_output(
            [sys.executable, "-c", MEASURE, *arguments], env=self.environment, cwd=self.source, text=True
        )
        return Cost(*map(float, output.split()))


@contextmanager
def rig(source: Path | None = None) -> Iterator[Rig]:
    tuned = ("shared_buffers=2GB", "max_wal_size=8GB", "random_page_cost=1.1")
    with (
        tempfile.TemporaryDirectory() as folder,
        redis_server() as redis_url,
        postgres_server(*tuned) as database_url,
        psycopg.connect(database_url, autocommit=True) as database,
    ):
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("CMB_", "CACHE_", "CRDT_"))
        }
        environment |= {"DATABASE_URL": database_url, "REDIS_URL": redis_url, "CMB_DATA_DIR": folder}
        environment["DJANGO_SETTINGS_MODULE"] = "cmb.settings"
        made = Rig(Path(folder), environment, database, connect(redis_url, timeout=120), source)
        made.cmb("migrate")
        yield made
