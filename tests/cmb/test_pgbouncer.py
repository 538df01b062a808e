"""The service behind Debian's PgBouncer, with fewer server connections than it has threads."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest

from benchmarks.servers import free_port, postgres_server, running, wait_until
from tests.cmb.test_deployment import CMB, cmb, installation

pytestmark = pytest.mark.slow


@contextmanager
def pgbouncer(folder, database):
    """Yields a URL, to which `transaction` or `session` is added."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    assert program, "This test needs PgBouncer: apt install pgbouncer."
    port, server = free_port(), f"host=127.0.0.1 port={urlsplit(database).port} dbname=postgres user=cmb"
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\ntransaction = {server} pool_mode=transaction pool_size=3\nsession = {server} pool_mode=session\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "server_round_robin = 1\n"
    )
    url, user = f"postgres://cmb@127.0.0.1:{port}/", ["--user", "nobody"] if os.geteuid() == 0 else []
    with running([program, "--quiet", *user, folder / "pgbouncer.ini"]):
        wait_until(lambda: psycopg.connect(f"{url}transaction").close() is None, "PgBouncer")
        yield url


def test_transaction_mode_is_refused_until_it_is_set_and_then_works(tmp_path):
    with postgres_server("fsync=off") as database, pgbouncer(tmp_path, database) as url:
        pooled = installation(tmp_path, DATABASE_URL=f"{url}transaction", CMB_REDIS_TIMEOUT_MS="10000")
        assert "CMB_TRANSACTION_POOLING" in cmb(pooled, "migrate", fails=True)
        pooled["CMB_TRANSACTION_POOLING"] = "true"
        token = cmb(pooled, "prepare_demo", "url", "--people", "60").partition("Bearer ")[2].partition("'")[0]
        port, headers = free_port(), {"Authorization": f"Bearer {token}"}
        with (
            running([*CMB, "serve", "--port", str(port), "--workers", "1"], env=pooled),
            httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1/", headers=headers, timeout=60) as client,
            ThreadPoolExecutor(8) as threads,
        ):
            wait_until(lambda: client.get(f"http://127.0.0.1:{port}/readyz?all").is_success, "the server", 120)
            cards = client.get("feed/").json()["results"]
            passes = [{"profile": card["id"], "decision": "pass"} for card in cards]
            replies = [*threads.map(lambda body: client.post("decisions/", json=body), passes)]
            replies += threads.map(client.get, ["feed/", "me/", "matches/", "unread/"] * 20)
            with psycopg.connect(database) as holder:
                holder.execute("SELECT FROM people_profile FOR NO KEY UPDATE")
                assert client.patch("me/", json={"bio": "Held up."}).status_code == 503
                assert holder.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone() == (0,)
            replies.append(client.patch("me/", json={"bio": "Invented."}))
        assert cards
        assert [reply.text for reply in replies if not reply.is_success] == []
        with psycopg.connect(f"{url}transaction", autocommit=True, prepare_threshold=None) as client:
            left = "SELECT current_setting('plan_cache_mode'), count(*) FROM pg_prepared_statements"
            assert {client.execute(left).fetchone() for _ in range(6)} == {("auto", 0)}
        cmb(installation(tmp_path, DATABASE_URL=f"{url}session"), "backup", tmp_path / "backup.zip")
