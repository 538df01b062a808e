"""Makes Redis and the SQL schema ready before a process uses them."""

from contextlib import suppress

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from redis import RedisError
from redis.exceptions import RedisClusterException

from cmb.config import checks, hash_key, pooling
from cmb.durability import restore_steps
from cmb.redis import embedded
from cmb.runtime import presence
from cmb.runtime.locks import file_lock


def attach_redis() -> None:
    if settings.EMBEDDED_REDIS_FOLDER:
        embedded.attach(settings.EMBEDDED_REDIS_FOLDER)


def prepare_server() -> None:
    """What a web process does before its first request, under any server."""
    attach_redis()
    checks.require_usable_redis()
    check_database()
    connection.close()  # No request runs on this thread.
    join_service()


def join_service() -> None:
    """Show a restore that this process is running."""
    refuse_during_restore()
    presence.announce(presence.SERVICE)


def refuse_during_restore() -> None:
    with suppress(RedisError, RedisClusterException):
        if host := presence.host_of(presence.RESTORE):
            raise ImproperlyConfigured(f"a restore is running on {host}. Start again when it has ended.")


def check_database() -> None:
    """Stop where going on would silently do harm."""
    pooling.require_own_sessions()
    hash_key.settle()


def ensure_schema(*, upgrade: bool = False) -> None:
    """Migrate the embedded database or an empty one. An outside database in use is upgraded only on request."""
    refuse_during_restore()
    with file_lock(settings.DATA_DIR / "migrate.lock"):
        check_database()
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if executor.loader.applied_migrations and connection.vendor != "sqlite" and not upgrade:
                raise CommandError("the database's schema is older than this version. Run `cmb migrate` first.")
            call_command("migrate", interactive=False, verbosity=0)
        restore_steps.apply_notes()  # Of a restore that died halfway.
