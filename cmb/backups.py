"""A backup as one zip file, which restores into SQLite or PostgreSQL and any kind of Redis.

manifest.json      the migrations applied, and a fingerprint of the hash key
secret_key         only if it was generated, rather than given in the environment
tables/<table>     frames of rows
redis/<type>       frames of the keys that SQL cannot rebuild
media/<name>       photos, unless they are in a bucket

A frame is a 4-byte length and a list in MessagePack.
"""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils.crypto import salted_hmac

from cmb.environment import is_stored_secret
from cmb.errors import ConflictError
from cmb.models import RedisMark
from cmb.redis.client import get_bulk_client

FRAME = 1000
# What a new installation writes for itself.
_SELF_MADE = ("auth.Group", "auth.Permission", "contenttypes.", "cmb.", "queue.")
# Models' lists and vectors. All else in Redis is rebuilt from SQL.
_KEPT_SORTED_SETS = "rec:{*"
_KEPT_HASHES = "vectors:{*"


def back_up(path: Path) -> int:
    """Write a backup beside live traffic, and count its rows. It appears only once it is complete."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch, "backup.zip")
        partial.touch(mode=0o600)
        with ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            with _snapshot():
                archive.writestr("manifest.json", json.dumps(_manifest(settings.HASH_KEY)))
                rows = sum(_write(archive, f"tables/{model._meta.db_table}", _rows(model)) for model in _models())
            if _key_is_generated():
                archive.writestr("secret_key", settings.HASH_KEY)
            _write(archive, "redis/sorted_sets", _sorted_sets())
            _write(archive, "redis/hashes", _hash_fields())
            for photo in settings.MEDIA_ROOT.rglob("*"):
                if photo.is_file():
                    archive.write(photo, f"media/{photo.relative_to(settings.MEDIA_ROOT)}")
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    return rows


def restore(path: Path, *, replace: bool) -> int:
    """Count the rows restored. SQL changes in one transaction, which also marks Redis as in need of a rebuild."""
    with ZipFile(path) as archive, transaction.atomic():
        adopted_key = _check(archive, replace)
        tables = [RedisMark._meta.db_table, *(model._meta.db_table for model in _models())]
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        rows = sum(_insert(model, _read(archive, f"tables/{model._meta.db_table}")) for model in _models())
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), _models()):
                cursor.execute(statement)
            cursor.execute("ANALYZE")
        _restore_keys(archive)
        for name in archive.namelist():
            folder, _, photo = name.partition("/")
            if folder == "media" and not default_storage.exists(photo):
                with archive.open(name) as content:
                    default_storage.save(photo, File(content))
        if adopted_key:
            (settings.DATA_DIR / "secret_key").write_text(adopted_key)
    return rows


def _check(archive: ZipFile, replace: bool) -> str:
    """Refuse what would lose or spoil data. Return the backup's key if this installation is to take it over."""
    if "manifest.json" not in archive.namelist():
        raise ConflictError("it was not made by `cmb backup`")
    key = archive.read("secret_key").decode() if "secret_key" in archive.namelist() and _key_is_generated() else ""
    theirs, ours = json.loads(archive.read("manifest.json")), _manifest(key or settings.HASH_KEY)
    if theirs["migrations"] != ours["migrations"]:
        raise ConflictError("another version made it. Restore it with that version, then upgrade")
    if theirs["hash_key"] != ours["hash_key"]:
        raise ConflictError(
            "its contacts and bans were hashed with another key. Set CMB_HASH_KEY to the old one,"
            " which is the file secret_key in the backup if it was generated"
        )
    used = (model for model in _models() if not model._meta.label.startswith(_SELF_MADE))
    if not replace and (model := next((model for model in used if model._base_manager.exists()), None)):
        raise ConflictError(f"the database holds {model._meta.verbose_name_plural}. --replace erases all that it holds")
    return key


def _manifest(hash_key: str) -> dict[str, Any]:
    return {
        "migrations": sorted(map(list, MigrationRecorder(connection).applied_migrations())),
        "hash_key": salted_hmac("backup", "", hash_key, algorithm="sha256").hexdigest(),
    }


def _key_is_generated() -> bool:
    return is_stored_secret(settings.DATA_DIR, settings.HASH_KEY)


def _models() -> list[type[Model]]:
    every = apps.get_models(include_auto_created=True)
    return [model for model in every if model._meta.managed and not model._meta.proxy and model is not RedisMark]


def _fields(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not getattr(field, "generated", False)]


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
    return model._base_manager.order_by().values_list(*(field.attname for field in _fields(model))).iterator(FRAME)


def _insert(model: type[Model], frames: Iterable[list[Any]]) -> int:
    """Not `bulk_create`, which would stamp rows with the present time."""
    fields, quote, count = _fields(model), connection.ops.quote_name, 0
    columns, marks = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        for frame in frames:
            rows = [
                [field.get_db_prep_save(value, cursor.db) for field, value in zip(fields, row, strict=True)]
                for row in frame
            ]
            cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({marks})", rows)
            count += len(rows)
    return count


def _sorted_sets() -> Iterator[Any]:
    """By value, since one Redis cannot read the DUMP of a newer one."""
    client = get_bulk_client()
    for keys in _frames(client.scan_iter(_KEPT_SORTED_SETS, count=FRAME)):
        pipeline = client.pipeline(transaction=False)
        for key in keys:
            pipeline.zrange(key, 0, -1, withscores=True)
        yield from ((key, members) for key, members in zip(keys, pipeline.execute(), strict=True) if members)


def _hash_fields() -> Iterator[Any]:
    client = get_bulk_client()
    for key in client.scan_iter(_KEPT_HASHES, count=FRAME):
        if client.ttl(key) == -1:  # One that expires is still being loaded.
            yield from ((key, *pair) for pair in client.hscan_iter(key, count=FRAME))


def _restore_keys(archive: ZipFile) -> None:
    pipeline = get_bulk_client().pipeline(transaction=False)
    for frame in _read(archive, "redis/sorted_sets"):
        for key, members in frame:
            pipeline.unlink(key)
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
