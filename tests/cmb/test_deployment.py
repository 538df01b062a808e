"""The procedures of docs/operations.md, through the command itself."""

import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from zipfile import ZipFile

import httpx
import msgspec
import pytest

from benchmarks.servers import free_port, postgres_server, redis_server, running, wait_until

pytestmark = pytest.mark.slow

MIGRATIONS = Path(__file__).parents[2] / "matching/people/migrations"
LATER_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("people", "{newest}")]
    operations = [
        migrations.AddField("profile", "motto", models.TextField(default="migrated")),
        migrations.RunSQL("UPDATE people_profile SET bio = motto"),
    ]
"""
CMB = [sys.executable, "-m", "cmb"]


def installation(folder, **more):
    return {"PATH": os.environ["PATH"], "HOME": str(Path.home()), "CMB_DATA_DIR": str(folder), **more}


def cmb(environment, *arguments, fails=False):
    done = subprocess.run([*CMB, *arguments], env=environment, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stderr
    return done.stdout + done.stderr


def contents(backup):
    """Each table's rows and each Redis key's members, in any order, and each photo."""

    def items(packed):
        while packed:
            end = 4 + int.from_bytes(packed[:4])
            yield from (msgspec.json.encode(one, order="sorted") for one in msgspec.msgpack.decode(packed[4:end]))
            packed = packed[end:]

    with ZipFile(backup) as archive:
        found = {name: archive.read(name) for name in archive.namelist() if name != "secret_key"}
    return {name: sorted(items(one)) if name.startswith(("tables", "redis")) else one for name, one in found.items()}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """An embedded installation, its backup, and a member's token."""
    folder = tmp_path_factory.mktemp("demo")
    embedded = installation(folder)
    token = cmb(embedded, "prepare_demo", "url", "--people", "150").partition("Bearer ")[2].partition("'")[0]
    (folder / "vectors.csv").write_text('profile_id,features\ninvented:rui,"[1,2]"\n')
    cmb(embedded, "load_vectors", folder / "vectors.csv", "--model", "outside")
    cmb(embedded, "backup", folder / "backup.zip")
    return embedded, folder / "backup.zip", token


def test_a_backup_restores_everything_on_a_new_machine(demo, tmp_path):
    _, backup, _ = demo
    fresh = installation(tmp_path)
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-100])
    assert "damaged" in cmb(fresh, "restore", tmp_path / "cut.zip", fails=True)
    cmb(fresh, "restore", backup)
    assert "--replace" in cmb(fresh, "restore", backup, fails=True)
    cmb(fresh, "load_vectors", backup.parent / "vectors.csv", "--model", "since")
    cmb(fresh, "restore", backup, "--replace")
    cmb(fresh, "backup", tmp_path / "again.zip")
    before = contents(backup)
    assert contents(tmp_path / "again.zip") == before
    assert before["redis/sorted_sets"]
    assert before["redis/hashes"]
    assert any(name.startswith("media/") for name in before)
    assert backup.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("database", [nullcontext, postgres_server])
def test_a_later_version_migrates_a_backup_but_an_earlier_one_refuses(demo, tmp_path, database):
    embedded, backup, _ = demo
    shutil.copytree(MIGRATIONS, tmp_path / "later_migrations")
    newest = max(MIGRATIONS.glob("0*.py")).stem
    (tmp_path / "later_migrations/9999_later.py").write_text(LATER_MIGRATION.format(newest=newest))
    (tmp_path / "later.py").write_text('from cmb.settings import *\nMIGRATION_MODULES = {"people": "later_migrations"}')
    with database() as url:
        later = installation(tmp_path, DATABASE_URL=url or "", DJANGO_SETTINGS_MODULE="later", PYTHONPATH=str(tmp_path))
        cmb(later, "restore", backup)
        cmb(later, "backup", tmp_path / "again.zip")
    before, after = contents(backup), contents(tmp_path / "again.zip")
    assert {name for name in before if before[name] != after[name]} == {"manifest.json", "tables/people_profile"}
    assert [b'"migrated"' in row for row in after["tables/people_profile"]] == [True] * 150
    assert "later version" in cmb(embedded, "restore", tmp_path / "again.zip", "--replace", fails=True)


def test_moving_to_outside_servers_keeps_everything_and_passes_the_deploy_checks(demo, tmp_path):
    embedded, backup, token = demo
    with postgres_server("fsync=off") as database, redis_server() as redis:
        outside = embedded | {"DATABASE_URL": database, "REDIS_URL": redis}
        assert "CMB_HASH_KEY" in cmb(outside | {"CMB_HASH_KEY": "another key " * 5}, "restore", backup, fails=True)
        outside["CMB_SECRET_KEY"] = (backup.parent / "secret_key").read_text()
        cmb(outside, "restore", backup)
        cmb(outside, "backup", tmp_path / "again.zip")
        assert contents(tmp_path / "again.zip") == contents(backup)

        outside["CMB_PUBLIC_URL"] = "https://dating.example.com"
        assert "cmb.W002" in cmb(outside | {"CMB_TRUSTED_PROXIES": "0"}, "check", "--deploy")
        cmb(outside | {"CMB_SMTP_HOST": "127.0.0.1"}, "check", "--deploy", "--fail-level", "WARNING")

        port = free_port()
        proxied = {"Host": "dating.example.com", "X-Forwarded-Proto": "https", "Authorization": f"Bearer {token}"}
        with (
            running([*CMB, "serve", "--port", str(port), "--workers", "1"], env=outside),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=proxied, timeout=60) as client,
        ):
            wait_until(lambda: client.get("/readyz?all").is_success, "the server", 120)
            card = client.get("/api/v1/feed/").json()["results"][0]
            assert client.post("/api/v1/decisions/", json={"profile": card["id"], "decision": "like"}).is_success
            assert "max-age" in client.get("/admin/login/").headers["Strict-Transport-Security"]
            assert "Stop them all first" in cmb(outside, "restore", backup, "--replace", fails=True)
