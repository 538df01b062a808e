"""Finds a server program on PATH, or installs conda-forge's build once per user."""

import asyncio
import shutil
import sys
from pathlib import Path

import platformdirs

from cmb.runtime.locks import file_lock

# Program: (the names that serve on PATH, its conda-forge package, how to install it by hand)
_PROGRAMS = {
    "redis-server": (
        ("redis-server", "valkey-server"),
        "redis-server >=7",
        "Install Redis 7 or later (`apt install redis-server`, `brew install redis`), or set REDIS_URL.",
    ),
    "postgres": (("postgres",), "postgresql >=16", "Install PostgreSQL and put its bin folder on PATH."),
    # For the tests.
    "garage": (("garage",), "garage >=2", "Install Garage, the S3 server, and put it on PATH."),
    "mailpit": (("mailpit",), "mailpit >=1.30", "Install Mailpit and put it on PATH."),
}


class ProgramMissingError(Exception):
    pass


def find_program(name: str) -> Path:
    names, package, by_hand = _PROGRAMS[name]
    for found in filter(None, map(shutil.which, names)):
        return Path(found)
    prefix = platformdirs.user_cache_path("cmb", ensure_exists=True) / name
    with file_lock(prefix.with_suffix(".lock")):
        if not (prefix / "installed").exists():
            print(f"Installing {name} from conda-forge into {prefix} ...", file=sys.stderr)
            try:
                asyncio.run(_install(package, prefix))
            except Exception as error:  # py-rattler's errors share no base class.
                raise ProgramMissingError(f"{name} could not be downloaded ({error}). {by_hand}") from error
            (prefix / "installed").touch()
    return prefix / "bin" / name


async def _install(package: str, prefix: Path) -> None:
    import rattler  # Slow to import, and needed once.

    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
