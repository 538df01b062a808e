"""A backup as one zip file, which restores into SQLite or PostgreSQL and any kind of Redis.

manifest.json      the migrations applied, each table's columns, and a fingerprint of the hash key
secret_key         only if it was generated, rather than given in the environment
hash_key           only if it is neither that key nor in the environment
tables/<table>     frames of rows
redis/<type>       frames of the keys that SQL cannot rebuild
media/<name>       photos, unless they are in a bucket

A frame is a 4-byte length and a list in MessagePack. Later versions must go on reading this layout.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec
from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from cmb.config import hash_key
from cmb.durability import restore_steps
from cmb.errors import ConflictError
from cmb.indexes import INDEXES
from cmb.models import RedisState
from cmb.redis.client import get_bulk_client
from cmb.runtime import presence

FRAME = 1000


def back_up(path: Path) -> int:
    """Write a backup beside live traffic, and count its rows. It appears only once it is complete."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch, "backup.zip")
        partial.touch(mode=0o600)
        with ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            with _snapshot():
                archive.writestr("manifest.json", json.dumps(_manifest()))
                rows = sum(_write(archive, f"tables/{model._meta.db_table}", _rows(model)) for model in _models())
            if _key_is_generated():
                archive.writestr("secret_key", settings.HASH_KEY)
            elif not hash_key.is_in_environment():
                archive.writestr("hash_key", settings.HASH_KEY)
            _write(archive, "redis/sorted_sets", _sorted_sets())
            _write(archive, "redis/hashes", _hash_fields())
            for photo in settings.MEDIA_ROOT.rglob("*"):
                with suppress(FileNotFoundError):  # Its owner has just deleted it.
                    if photo.is_file():
                        archive.write(photo, f"media/{photo.relative_to(settings.MEDIA_ROOT)}")
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    return rows


def restore(path: Path, *, replace: bool) -> int:
    """Count the rows restored. They go into the schema that they came from, which is then migrated."""
    with ZipFile(path) as archive, presence.announced(presence.RESTORE):
        if damaged := archive.testzip():
            raise BadZipFile(damaged)
        if "manifest.json" not in archive.namelist():
            raise ConflictError("it was not made by `cmb backup`")
        manifest = json.loads(archive.read("manifest.json"))
        names = archive.namelist()
        brought = {name: archive.read(name).decode() for name in ("secret_key", "hash_key") if name in names}
        key = hash_key.find(manifest["hash_key"], brought.values())
        if key is None:
            raise ConflictError(
                "its contacts and bans were hashed with another key. Set CMB_HASH_KEY to the old one,"
                " which is the file secret_key or hash_key in the backup unless it came from the environment"
            )
        _check(manifest, replace)
        restore_steps.take_notes([name.removeprefix("media/") for name in names if name.startswith("media/")])
        hash_key.use(key)
        try:
            # SQLite can change its schema in a transaction only if its checks were turned off beforehand.
            with connection.constraint_checks_disabled(), transaction.atomic():
                rows = _restore_tables(archive, manifest)
                _restore_photos(archive)
                _restore_keys(archive)
        except BaseException:
            restore_steps.drop_notes()  # Nothing was replaced.
            raise
        if "secret_key" in brought and settings.SECRET_KEY_IS_GENERATED:
            (settings.DATA_DIR / "secret_key").write_text(brought["secret_key"])
        call_command("migrate", interactive=False, verbosity=0)
        restore_steps.apply_notes()
    return rows


def _check(manifest: dict[str, Any], replace: bool) -> None:
    """Refuse what would lose or spoil data."""
    if not set(map(tuple, manifest["migrations"])) <= MigrationLoader(None).disk_migrations.keys():
        raise ConflictError("a later version made it. Upgrade first")
    if not replace and (model := hash_key.model_in_use()):
        raise ConflictError(f"the database holds {model._meta.verbose_name_plural}. --replace erases all that it holds")
    if host := presence.host_of(presence.SERVICE):
        raise ConflictError(f"a web server or worker is running on {host}. Stop them all first")


def _restore_tables(archive: ZipFile, manifest: dict[str, Any]) -> int:
    """The watermark's table is left empty, which shows that Redis needs a rebuild."""
    models = _models(_schema_of(list(map(tuple, manifest["migrations"]))))
    tables = [RedisState._meta.db_table, *manifest["columns"]]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
    rows = sum(_insert(archive, model, manifest["columns"][model._meta.db_table]) for model in models)
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        cursor.execute("ANALYZE")
    return rows


def _schema_of(migrations: list[Any]) -> Apps:
    """Make the database's schema the one that these migrations give, and return its models."""
    executor = MigrationExecutor(connection)
    if set(migrations) == executor.loader.applied_migrations.keys():
        return apps
    with connection.cursor() as cursor:
        for table in connection.introspection.django_table_names(only_existing=True):
            cascade = "" if connection.vendor == "sqlite" else "CASCADE"
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)} {cascade}")
    executor.recorder.flush()
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    earlier = [(step, backwards) for step, backwards in plan if (step.app_label, step.name) in migrations]
    state = executor.migrate(migrations, earlier)
    connection.check_constraints()  # On PostgreSQL, this also defers those that a migration made immediate.
    return state.apps


def _restore_photos(archive: ZipFile) -> None:
    for name in archive.namelist():
        folder, _, photo = name.partition("/")
        if folder == "media" and not default_storage.exists(photo):
            with archive.open(name) as content:
                default_storage.save(photo, File(content))


def _manifest() -> dict[str, Any]:
    return {
        "migrations": sorted(MigrationLoader(connection).applied_migrations),
        "columns": {model._meta.db_table: list(_fields(model)) for model in _models()},
        "hash_key": hash_key.fingerprint(settings.HASH_KEY),
    }


def _key_is_generated() -> bool:
    return settings.SECRET_KEY_IS_GENERATED and settings.HASH_KEY == settings.SECRET_KEY


def _models(registry: Apps = apps) -> list[type[Model]]:
    every = registry.get_models(include_auto_created=True)
    return [
        one
        for one in every
        if one._meta.managed and not one._meta.proxy and one._meta.db_table != RedisState._meta.db_table
    ]


def _fields(model: type[Model]) -> dict[Any, Any]:
    """By column."""
    return {field.column: field for field in model._meta.concrete_fields if not getattr(field, "generated", False)}


@contextmanager
def _snapshot() -> Iterator[None]:
    """All tables as of one moment. `atomic` would hold SQLite's write lock throughout."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _rows(model: type[Model]) -> Iterator[Any]:
    names = [field.attname for field in _fields(model).values()]
    return model._base_manager.order_by().values_list(*names).iterator(FRAME)


def _insert(archive: ZipFile, model: type[Model], columns: list[str]) -> int:
    """Not `bulk_create`, which would stamp rows with the present time."""
    fields, quote, count = [_fields(model)[column] for column in columns], connection.ops.quote_name, 0
    names, placeholders = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        for frame in _read(archive, f"tables/{model._meta.db_table}"):
            rows = [
                [field.get_db_prep_save(value, cursor.db) for field, value in zip(fields, row, strict=True)]
                for row in frame
            ]
            cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({placeholders})", rows)
            count += len(rows)
    return count


def _kept_keys(kind: str) -> Iterator[bytes]:
    for pattern in (pattern for index in INDEXES.values() if index.backed_up_as == kind for pattern in index.keys):
        yield from get_bulk_client().scan_iter(pattern, count=FRAME)


def _sorted_sets() -> Iterator[Any]:
    """By value, since one Redis cannot read the DUMP of a newer one."""
    client = get_bulk_client()
    for keys in _frames(_kept_keys("zset")):
        pipeline = client.pipeline(transaction=False)
        for key in keys:
            pipeline.zrange(key, 0, -1, withscores=True)
        yield from ((key, members) for key, members in zip(keys, pipeline.execute(), strict=True) if members)


def _hash_fields() -> Iterator[Any]:
    client = get_bulk_client()
    for key in _kept_keys("hash"):
        if client.ttl(key) == -1:  # One that expires is still being loaded.
            yield from ((key, *pair) for pair in client.hscan_iter(key, count=FRAME))


def _restore_keys(archive: ZipFile) -> None:
    for index in INDEXES.values():  # After a restore, the ids in them may mean other people.
        index.clear()
    pipeline = get_bulk_client().pipeline(transaction=False)
    for frame in _read(archive, "redis/sorted_sets"):
        for key, members in frame:
            pipeline.zadd(key, dict(members))
        pipeline.execute()
    for frame in _read(archive, "redis/hashes"):
        for key, name, value in frame:
            pipeline.hset(key, name, value)
        pipeline.execute()


def _frames(items: Iterator[Any]) -> Iterator[list[Any]]:
    while frame := list(islice(items, FRAME)):
        yield frame


def _write(archive: ZipFile, name: str, items: Iterator[Any]) -> int:
    count = 0
    with archive.open(name, "w", force_zip64=True) as member:
        for frame in _frames(items):
            packed = msgspec.msgpack.encode(frame)
            member.write(len(packed).to_bytes(4) + packed)
            count += len(frame)
    return count


def _read(archive: ZipFile, name: str) -> Iterator[list[Any]]:
    with archive.open(name) as member:
        while length := member.read(4):
            yield msgspec.msgpack.decode(member.read(int.from_bytes(length)))
