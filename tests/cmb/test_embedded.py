import os
import signal
import subprocess
import sys

import pytest

from benchmarks.servers import wait_until
from cmb.durability import residue
from cmb.models import OutboxRow
from cmb.redis.client import connect
from cmb.redis.embedded import socket_path
from cmb.runtime import programs
from cmb.runtime.locks import is_locked

USER = (
    "import sys, pathlib; from cmb.redis import embedded; embedded.attach(pathlib.Path(sys.argv[1])); print(); input()"
)


class User:
    """A process attached to a folder's Redis."""

    def __init__(self, folder):
        self.process = subprocess.Popen(
            [sys.executable, "-c", USER, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def ready(self):
        assert self.process.stdout.readline() == b"\n"
        return self

    def leave(self):
        self.process.communicate(b"\n", timeout=60)


def client_of(folder):
    return connect(f"unix://{socket_path(folder)}", timeout=30)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["short", "a long name " * 12])
def test_users_share_one_server_that_stops_after_the_last_and_keeps_its_data(tmp_path, name):
    folder = tmp_path / name
    first, second = (user.ready() for user in [User(folder), User(folder)])
    client = client_of(folder)
    assert client.config_get("port", "appendonly", "maxmemory-policy") == {
        "port": "0",
        "appendonly": "yes",
        "maxmemory-policy": "noeviction",
    }
    first.leave()
    client.set("kept", 1)
    second.leave()
    wait_until(lambda: not is_locked(folder / "server.lock"), "Redis to stop")
    later = User(folder).ready()
    assert client.get("kept") == b"1"
    later.leave()


def test_killed_server_comes_back_and_killed_user_leaves_nothing(tmp_path):
    user, client = User(tmp_path).ready(), client_of(tmp_path)
    killed = client.info()["process_id"]
    os.kill(killed, signal.SIGKILL)
    wait_until(lambda: client.info()["process_id"] != killed, "a new Redis")
    user.process.kill()
    user.process.communicate()
    wait_until(lambda: not is_locked(tmp_path / "keeper.lock"), "the keeper to stop")
    assert not is_locked(tmp_path / "server.lock")


def test_server_that_cannot_start_says_why(tmp_path):
    (tmp_path / "appendonlydir").write_text("not a folder")
    result = subprocess.run([sys.executable, "-c", USER, tmp_path], capture_output=True, text=True, timeout=60)
    assert "did not start" in result.stderr
    assert "appendonlydir" in result.stderr


@pytest.mark.thorough
@pytest.mark.parametrize(("torn", "kept"), [("*.incr.aof", b"1"), ("*.rdb", None), ("*.manifest", None)])
def test_a_torn_append_only_file_keeps_what_it_can(tmp_path, torn, kept):
    user = User(tmp_path).ready()
    client_of(tmp_path).set("kept", 1)
    user.leave()
    wait_until(lambda: not is_locked(tmp_path / "keeper.lock"), "Redis to stop")
    (file,) = (tmp_path / "appendonlydir").glob(torn)
    file.write_bytes((file.read_bytes() if kept else file.read_bytes()[:20]) + bytes(100) + b"torn\r\n")
    user = User(tmp_path).ready()
    assert client_of(tmp_path).get("kept") == kept
    user.leave()
    assert len(list(tmp_path.glob("damaged-*"))) == 1


@pytest.mark.django_db(transaction=True)
def test_deleted_data_leaves_the_embedded_servers_files(settings, redis):
    if settings.CLUSTER_PORT or settings.POSTGRES_PORT:
        pytest.skip("Only embedded servers are ours to clear.")

    def holders():
        files = [*settings.DATA_DIR.glob("test.sqlite3*"), *settings.EMBEDDED_REDIS_FOLDER.glob("appendonlydir/*")]
        # In another process, since closing a database's file would drop this one's locks on it.
        return subprocess.run(["grep", "-ls", "erased secret", *files], capture_output=True).stdout.splitlines()

    OutboxRow.objects.create(payload="an erased secret").delete()
    redis.set("key", "an erased secret")
    redis.delete("key")
    assert len(holders()) >= 2
    residue.empty_write_ahead_log()
    residue.rewrite_append_only_file()
    wait_until(lambda: not holders(), "the files to be cleared", 30)


def test_failed_download_says_how_to_install_by_hand(tmp_path, monkeypatch):
    async def refuse(*_):
        raise OSError("no network")

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs.platformdirs, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(programs, "_install", refuse)
    with pytest.raises(programs.ProgramMissingError, match=r"no network.*apt install redis-server"):
        programs.find_program("redis-server")
