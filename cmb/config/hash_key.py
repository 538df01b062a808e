"""Keeps `settings.HASH_KEY` the key that the stored hashes were made with, whatever becomes of the secret key.

SQL holds only its fingerprint, so that a copy of the database does not let anyone test phone numbers against the
hashes. Unless CMB_HASH_KEY gives it, the key itself is remembered in the data folder.
"""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.models import Model
from django.utils.crypto import salted_hmac

from cmb.config import environment
from cmb.models import HashKeyRecord

# What a new installation writes for itself.
_SELF_MADE = ("auth.Group", "auth.Permission", "contenttypes.", "cmb.", "queue.")

CHANGED = """\
the database's hashes were made with another key. Going on would lift the bans of deleted accounts, let a load bring \
erased members back and end mutual friends. Set CMB_HASH_KEY to the key that this service first ran with: its \
CMB_HASH_KEY or CMB_SECRET_KEY at the time, or the file in hash_keys/ of its first CMB_DATA_DIR. If that key is lost \
for good, run `cmb accept_hash_key`."""
AMBIGUOUS = """\
CMB_SECRET_KEY differs from the key that was generated in {path}, and this database does not yet record which of them \
made its hashes. Set CMB_HASH_KEY to the one that the service has been running with."""


def fingerprint(key: str) -> str:
    return salted_hmac("backup", "", key, algorithm="sha256").hexdigest()


def settle() -> None:
    """Choose the key that the database was filled with, or refuse to start. Call it before migrating."""
    has_table = HashKeyRecord._meta.db_table in connection.introspection.table_names()
    record = HashKeyRecord.objects.first() if has_table else None
    if record and (key := find(record.fingerprint)):
        use(key)
        return
    if record and model_in_use():
        raise ImproperlyConfigured(CHANGED)
    if not record and not _is_given() and set(_generated()) - {settings.HASH_KEY} and model_in_use():
        raise ImproperlyConfigured(AMBIGUOUS.format(path=settings.DATA_DIR / "secret_key"))
    if has_table:
        accept()
    else:
        use(settings.HASH_KEY)  # The migration that makes the table records it.


def accept() -> None:
    """Make the configured key the database's."""
    use(settings.HASH_KEY)
    HashKeyRecord.objects.update_or_create(pk=1, defaults={"fingerprint": fingerprint(settings.HASH_KEY)})


def find(wanted: str, offered: Iterable[str] = ()) -> str | None:
    """The key with this fingerprint, if it is at hand. CMB_HASH_KEY is never overruled."""
    keys = [settings.HASH_KEY]
    if not _is_given():
        keys += [settings.SECRET_KEY, *offered, *_generated(), *_read(_folder() / wanted)]
    return next((key for key in keys if fingerprint(key) == wanted), None)


def use(key: str) -> None:
    settings.HASH_KEY = key
    path = _folder() / fingerprint(key)
    if not _is_given() and not path.exists():
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(key)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)


def is_in_environment() -> bool:
    return settings.HASH_KEY in (environment.text("CMB_HASH_KEY"), environment.text("CMB_SECRET_KEY"))


def model_in_use() -> type[Model] | None:
    """One whose rows show that the database is not new. The schema may be an earlier version's."""
    tables = set(connection.introspection.table_names())
    present = (one for one in apps.get_models() if one._meta.managed and one._meta.db_table in tables)
    return next((one for one in present if not _is_self_made(one) and _has_rows(one)), None)


def _is_self_made(model: type[Model]) -> bool:
    """An app's model whose rows `migrate` writes says so with `filled_by_migrate = True`."""
    return model._meta.label.startswith(_SELF_MADE) or getattr(model, "filled_by_migrate", False)


def _has_rows(model: type[Model]) -> bool:
    return model._base_manager.exists()


def _is_given() -> bool:
    return bool(environment.text("CMB_HASH_KEY"))


def _folder() -> Path:
    return Path(settings.DATA_DIR, "hash_keys")


def _generated() -> list[str]:
    return _read(settings.DATA_DIR / "secret_key")


def _read(path: Path) -> list[str]:
    return [path.read_text().strip()] if path.is_file() else []
