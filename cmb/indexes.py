"""What repair, backup and upgrades know of a Redis structure. An app declares each of its own in its `hooks.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from cmb.hooks import Registry
from cmb.redis.client import get_bulk_client
from cmb.redis.keys import delete_matching


@dataclass(frozen=True)
class Index:
    name: str
    version: int
    """Of the layout. When it changes, the keys are deleted and the index is rebuilt."""
    keys: Sequence[str]
    """Glob patterns that match its keys, of this version and of earlier ones."""
    rebuild: Callable[[], object] | None = None
    """Makes it agree with SQL, whatever it held, beside live traffic. Without one, its keys are just deleted."""
    backed_up_as: Literal["zset", "hash"] | None = None
    """For what SQL cannot rebuild. Backups hold it, and at a new version `rebuild` must convert its keys."""

    def clear(self) -> None:
        for pattern in self.keys:
            delete_matching(get_bulk_client(), pattern)

    def repair(self, built_version: int) -> None:
        if not self.backed_up_as and (self.rebuild is None or built_version != self.version):
            self.clear()
        if self.rebuild:
            self.rebuild()


INDEXES: Registry[Index] = Registry("indexes")


def register(index: Index) -> Index:
    if isinstance(index.keys, str):  # Its letters would be taken as patterns, and `*` matches every key.
        raise TypeError(f"The keys of the index {index.name} must be a list of patterns.")
    if any(pattern.startswith(("*", "?", "[")) for pattern in index.keys):
        raise ValueError(f"Start each key pattern of the index {index.name} with a prefix, or it deletes others' keys.")
    if type(index.version) is not int:  # It is stored, and every deal reads it back as one.
        raise TypeError(f"The version of the index {index.name} must be an integer, not {index.version!r}.")
    if index.backed_up_as not in (None, "zset", "hash"):
        raise ValueError(f'The index {index.name} can be backed up as "zset" or "hash", not {index.backed_up_as!r}.')
    return INDEXES.add(index.name, index)
