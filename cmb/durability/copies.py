"""Copies, in Django's default storage, of what Redis holds and SQL cannot rebuild.

    copies/<name>.<nanoseconds>   frames of (person, value)

A name may have several files. They are read oldest first, so a later value replaces an earlier one.
"""

import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from django.core.files import File
from django.core.files.storage import default_storage

from cmb.durability import repair
from cmb.errors import UnavailableError
from cmb.models import RedisState

FOLDER = "copies"

Frame = Sequence[tuple[int, Any]]


@contextmanager
def adding(name: str, *, stamp: int | None = None) -> Iterator[Callable[[Frame], None]]:
    """Yields a function that takes frames. The file is stored at the end, unless the block raises."""
    with tempfile.TemporaryFile() as file:

        def add(frame: Frame) -> None:
            packed = msgspec.msgpack.encode(frame)
            file.write(len(packed).to_bytes(4) + packed)

        yield add
        file.seek(0)
        default_storage.save(f"{FOLDER}/{name}.{stamp or time.time_ns():020}", File(file))


def replace(name: str, frames: Iterable[Frame]) -> None:
    """Put what `frames` reads from Redis in place of the name's files, provided that Redis lost nothing meanwhile."""
    repair.rebuild_indexes(wait=True)
    earlier, epoch = files_of(name), _sound_epoch()
    with adding(name, stamp=time.time_ns()) as add:  # Its start, so that a load which ends meanwhile counts as later.
        for frame in frames:
            add(frame)
        if _sound_epoch() != epoch:
            raise UnavailableError("Redis was rebuilt while it was being copied.")
    delete(earlier)


def read(name: str) -> Iterator[Frame]:
    for path in files_of(name):
        with default_storage.open(path) as file:
            # A file that a dying process cut short ends at its last whole frame.
            while (length := int.from_bytes(file.read(4))) and len(packed := file.read(length)) == length:
                yield msgspec.msgpack.decode(packed, type=list[tuple[int, Any]])


def files() -> list[str]:
    try:
        return sorted(f"{FOLDER}/{file}" for file in default_storage.listdir(FOLDER)[1])
    except FileNotFoundError:
        return []


def files_of(name: str) -> list[str]:
    return [path for path in files() if name_of(path) == name]


def name_of(path: str) -> str:
    return path.removeprefix(f"{FOLDER}/").rpartition(".")[0]


def delete(paths: Iterable[str]) -> None:
    for path in paths:
        default_storage.delete(path)


def keep_only_restored(before: Collection[str], restored: Sequence[str]) -> None:
    """A restore replaces models' output, and later copies would bring theirs back."""
    delete(set(before).difference(restored))


def _sound_epoch() -> str:
    if not repair.is_consistent(*repair.backed_up_indexes()):
        raise UnavailableError("Redis has not been rebuilt, so it cannot be copied.")
    return RedisState.objects.get().epoch
