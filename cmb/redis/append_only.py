"""Makes the embedded Redis's append-only files loadable after a crash or a full disk tore them."""

import shutil
import subprocess
import time
from pathlib import Path

NOTICE = "The embedded Redis's append-only file was damaged."
# Erased members' data may be in a damaged copy, and must be gone within a day.
DAMAGED_KEPT_SECONDS = 18 * 3600


def repair(program: str, folder: Path) -> bool:
    """If the files are damaged, keep a copy, and cut them at the damage or else start empty. Says whether they were."""
    files = folder / "appendonlydir"
    if not files.is_dir() or (first := _check(program, files)).returncode == 0:
        return False
    if b"RDB format version" in first.stdout:  # A newer Redis wrote them, and can still read them.
        return False
    copy = shutil.copytree(files, folder / f"damaged-{time.time_ns()}")
    _check(program, files, "--fix")
    if _check(program, files).returncode:
        shutil.rmtree(files)
    print(f"{NOTICE} What it lost is rebuilt from SQL. A copy stays for some hours in {copy}.", flush=True)
    return True


def drop_old_damaged(folder: Path) -> None:
    for copy in folder.glob("damaged-*"):
        if time.time() - int(copy.name.removeprefix("damaged-")) / 1e9 > DAMAGED_KEPT_SECONDS:
            shutil.rmtree(copy)


def _check(program: str, files: Path, *options: str) -> subprocess.CompletedProcess[bytes]:
    """The server acts as its own checker when it is called by that name."""
    command = ["redis-check-aof", *options, str(files / "appendonly.aof.manifest")]
    return subprocess.run(command, executable=program, input=b"y\n", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
