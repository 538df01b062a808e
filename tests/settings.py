"""The product's settings on a scratch folder, so that tests never touch a server named in the environment."""

import atexit
import os
import shutil
import sys
import tempfile
from unittest import mock

from benchmarks.servers import free_port

for _engine in ("postgres", "cluster"):
    if f"--{_engine}" in sys.argv:
        os.environ[f"TEST_ON_{_engine.upper()}"] = "1"  # Parallel workers inherit the environment, not the arguments.
CLUSTER_PORT = free_port() if os.environ.get("TEST_ON_CLUSTER") else None
POSTGRES_PORT = free_port() if os.environ.get("TEST_ON_POSTGRES") else None

for _name in [name for name in os.environ if name.startswith("CMB_")] + [
    "DATABASE_URL",
    "REDIS_URL",
    "CACHE_URL",
    "CRDT_FARM",
]:
    os.environ.pop(_name, None)
_folder = tempfile.mkdtemp(prefix="cmb-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
_environment = {"CMB_DATA_DIR": _folder, "CMB_REDIS_TIMEOUT_MS": "10000"}
if POSTGRES_PORT:
    _environment["DATABASE_URL"] = f"postgres://cmb@127.0.0.1:{POSTGRES_PORT}/postgres"
if CLUSTER_PORT:
    _environment["REDIS_URL"] = f"redis+cluster://127.0.0.1:{CLUSTER_PORT}"

with mock.patch.dict(os.environ, _environment):
    from cmb.settings import *  # noqa: F403
    from cmb.settings import DATABASES

if not POSTGRES_PORT:
    # A file, so that threads have connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", "django.contrib.auth.hashers.PBKDF2PasswordHasher"]
