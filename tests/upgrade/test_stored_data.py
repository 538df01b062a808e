"""The release fills a service and backs it up. Today's code opens both. Each runs `scripts/` in its own processes."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from benchmarks.release import extract_release
from benchmarks.servers import postgres_server
from matching.people import geo

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).with_name("scripts")
TODAY = Path(__file__).parents[2]
MISSING = "<missing>"


@dataclass
class Service:
    folder: Path
    database_url: str | None

    def cmb(self, code, *arguments):
        environment = {name: os.environ[name] for name in ("PATH", "HOME", "XDG_CACHE_HOME") if name in os.environ}
        environment |= {
            "CMB_DATA_DIR": str(self.folder),
            "CMB_REDIS_TIMEOUT_MS": "10000",
            "FACTS": str(self.folder.with_name("facts.json")),
            "RESULT": str(self.folder.with_name("result.json")),
            "PYTHONPATH": str(code),
        }
        if self.database_url:
            environment |= {"DATABASE_URL": self.database_url, "CMB_SECRET_KEY": "upgrade-test-" * 5}
        command = [sys.executable, "-m", "cmb", *map(str, arguments)]
        done = subprocess.run(command, cwd=code, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr[-4000:]

    def run(self, code, *scripts):
        """Gives what the last script found."""
        runs = "".join(f"runpy.run_path({str(SCRIPTS / script)!r});" for script in scripts)
        self.cmb(code, "shell", "--command", f"import runpy;{runs}")
        return json.loads(self.folder.with_name("result.json").read_text())


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def released(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("upgrade")
    code = extract_release(root / "release")
    with ExitStack() as stack:
        urls = [None, None]
        if request.param == "postgres":
            url = stack.enter_context(postgres_server("fsync=off"))
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("CREATE DATABASE restored")
            urls = [url, f"{url.rpartition('/')[0]}/restored"]
        used, empty = Service(root / "used", urls[0]), Service(root / "empty", urls[1])
        read = used.run(code, "fill.py", "read.py")
        used.cmb(code, "backup", root / "backup.zip")
        facts = json.loads((root / "facts.json").read_text())
        yield SimpleNamespace(used=used, empty=empty, backup=root / "backup.zip", read=read, facts=facts)


def differences(old, new, path=""):
    """Where `new` does not say what `old` did. It may have further fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            yield from differences(old[name], new.get(name, MISSING), f"{path} {name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path} {index}")
    elif old != new:
        yield f"{path}: {old!r:.200} became {new!r:.200}"


def assert_same(old, new):
    found = list(differences(old, new))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("source", ["data folder", "backup"])
def test_what_the_release_stored_opens_and_its_work_is_done(released, source):
    expected, items = deepcopy(released.read), list(released.facts["items"])
    assert all(expected.values())
    for path in ("matches/", "likes/", "blocks/", "raffles/"):
        assert any(member[path]["results"] for member in expected["members"]), path
    for part in ("photos", "feed"):
        assert any(member[part] for member in expected["members"]), part
    if source == "backup":
        service = released.empty
        service.cmb(TODAY, "restore", released.backup)
        del expected["sets"]  # As documented, a backup holds no sets of one's own.
    else:
        service = released.used
        service.cmb(TODAY, "migrate")
        items.append(released.facts["item_only_in_redis"])

    assert_same(expected, service.run(TODAY, "start.py", "read.py"))

    worked = service.run(TODAY, "work.py")
    assert worked["before"]["outbox"]
    assert bool(worked["before"]["removed_photo"]) == (source == "data folder")  # A restore drops it by itself.
    assert worked["after"] == {"outbox": [], "removed_photo": [], "erased_photos": 0, "consistent": True}
    assert [item for item in items if item not in worked["ran"]] == []
    assert any(worked["photo_widths"])
    assert worked["photo_widths"].count(None) == worked["photos_waiting"]  # One run of the job has a time limit.
    assert worked["movers_contacts"] == 1
    assert worked["released_contact_keys"] == 0
    assert worked["geo_keys"]
    assert all(key.startswith(tuple(geo.PREFIXES)) for key in worked["geo_keys"])
    del expected["members"], expected["lists"]  # The jobs have rightly changed these.
    for table in expected["vectors"].values():
        table[str(released.facts["erased"])] = MISSING
    assert_same(expected, service.run(TODAY, "read.py"))
