"""Version 0.1.0 as a service of its own: its code from Git, its schema, its Redis, and a copy of today's rows."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
import msgspec
import psycopg
from redis import Redis

from benchmarks.feed.city import City, Member
from benchmarks.release import extract_release
from benchmarks.servers import free_port, progress, redis_server, running, wait_until
from cmb.redis.client import connect
from cmb.redis.keys import delete_matching

TABLES = (
    *("people_profile", "people_block", "people_token", "feed_recommender"),
    *("decisions_decision", "decisions_match", "decisions_matchside"),
)
_MIGRATE = "import django; django.setup(); from cmb import startup; startup.ensure_schema()"
_INDEX = """
import django, json, sys; django.setup()
from cmb import mending
from matching.feed import blend
mending.mend(report=lambda _: None)
for model, lists in json.load(sys.stdin):
    blend.replace_lists(model, lists)
"""
_SERVE = """
import django, os, sys; django.setup()
from cmb.server import web_command
os.execv(sys.executable, web_command("127.0.0.1", int(sys.argv[1]), 2))
"""


class Service(NamedTuple):
    url: str
    redis: Redis

    def forget(self, *patterns: str) -> None:
        for pattern in patterns:
            delete_matching(self.redis, pattern)


@contextmanager
def release_twin(city: City, members: Sequence[Member], *, with_worker: bool) -> Iterator[Service]:
    progress("Copying the data to 0.1.0")
    ours = os.environ["DATABASE_URL"]
    theirs = urlsplit(ours)._replace(path="/release").geturl()
    with psycopg.connect(ours, autocommit=True) as connection:
        connection.execute("CREATE DATABASE release")
    with ExitStack() as stack:
        folder = extract_release(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        redis_url, port = stack.enter_context(redis_server()), free_port()
        environment = os.environ | {"DATABASE_URL": theirs, "REDIS_URL": redis_url, "PYTHONPATH": str(folder)}
        environment |= {"DJANGO_SETTINGS_MODULE": "cmb.settings", "CMB_DATA_DIR": str(folder / "data")}
        subprocess.run([sys.executable, "-c", _MIGRATE], check=True, cwd=folder, env=environment)
        _copy_rows(ours, theirs)
        lists = [
            (model, [(member.pk, member.lists[at].tolist()) for member in members if member.lists])
            for at, model in enumerate(city.models)
        ]
        encoded = msgspec.json.encode([one for one in lists if one[1]])
        subprocess.run([sys.executable, "-c", _INDEX], check=True, cwd=folder, env=environment, input=encoded)
        stack.enter_context(running([sys.executable, "-c", _SERVE, str(port)], cwd=folder, env=environment))
        if with_worker:
            stack.enter_context(running([sys.executable, "-m", "cmb", "worker"], cwd=folder, env=environment))
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: httpx.get(f"{url}/healthz").is_success, "0.1.0's web server", 180)
        if httpx.post(f"{url}/api/v1/swipes/").status_code != 404:
            raise RuntimeError("The baseline's server does not run 0.1.0")
        yield Service(url, connect(redis_url, timeout=60))


def _copy_rows(source_url: str, target_url: str) -> None:
    """Every column that 0.1.0 has."""
    names = "SELECT column_name FROM information_schema.columns WHERE table_name = %s AND is_generated = 'NEVER'"
    with psycopg.connect(source_url) as source, psycopg.connect(target_url, autocommit=True) as target:
        for table in TABLES:
            had, has = ({name for (name,) in side.execute(names, [table])} for side in (target, source))
            columns = f"{table} ({', '.join(f'"{name}"' for name in sorted(had & has))})"
            with (
                source.cursor().copy(f"COPY {columns} TO STDOUT") as reading,
                target.cursor().copy(f"COPY {columns} FROM STDIN") as writing,
            ):
                for block in reading:
                    writing.write(block)
            target.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), MAX(id)) FROM {table}")
        target.execute("VACUUM ANALYZE")
