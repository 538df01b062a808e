"""What apps carry over from a database that a restore replaces, such as who has been erased since the backup.

The notes wait in a file until they have been applied, so that a restore that dies halfway forgets nothing.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings

from cmb.hooks import Registry


@dataclass(frozen=True)
class RestoreStep:
    note: Callable[[], Any]
    """Reads the database that is about to be replaced, and returns plain values."""
    apply: Callable[[Any, Sequence[str]], object]
    """Takes them, and the names of the backup's files, once the backup is in and migrated. It may run twice."""


RESTORE_STEPS: Registry[RestoreStep] = Registry("restore steps")


def take_notes(files: Sequence[str]) -> None:
    notes = {name: step.note() for name, step in RESTORE_STEPS.items()}
    partial = _path().with_suffix(".partial")
    partial.touch(mode=0o600)
    with partial.open("wb") as file:
        file.write(msgspec.msgpack.encode([notes, files]))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(_path())


def drop_notes() -> None:
    _path().unlink(missing_ok=True)


def apply_notes() -> None:
    if not _path().exists():
        return
    notes, files = msgspec.msgpack.decode(_path().read_bytes())
    for name, step in RESTORE_STEPS.items():
        if name in notes:
            step.apply(notes[name], files)
    drop_notes()


def _path() -> Path:
    return Path(settings.DATA_DIR, "restore.notes")
