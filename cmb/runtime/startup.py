"""Makes Redis and the SQL schema ready before a process uses them."""

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from cmb.redis import embedded
from cmb.runtime.locks import file_lock


def attach_redis() -> None:
    if settings.EMBEDDED_REDIS_FOLDER:
        embedded.attach(settings.EMBEDDED_REDIS_FOLDER)


def ensure_schema(*, upgrade: bool = False) -> None:
    """Migrate the embedded database or an empty one. An outside database in use is upgraded only on request."""
    with file_lock(settings.DATA_DIR / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if executor.loader.applied_migrations and connection.vendor != "sqlite" and not upgrade:
            raise CommandError("the database's schema is older than this version. Run `cmb migrate` first.")
        call_command("migrate", interactive=False, verbosity=0)
