"""Notices a Redis that came back empty or older than it was, or an index with a new layout, and rebuilds from SQL."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec
from redis import RedisError

from cmb.errors import UnavailableError
from cmb.indexes import INDEXES, Index
from cmb.models import RedisState
from cmb.redis.client import get_bulk_client, get_client
from cmb.redis.watermark import KEY, Watermark, missing_keys
from cmb.sql import Statement

logger = logging.getLogger(__name__)

LEASE_SECONDS = 6

# By hand, since every deal and every indexed change reads this row.
_read_state = Statement("SELECT epoch, keys, count, rebuilding, versions FROM cmb_redismark")
_raise_count = Statement(
    "UPDATE cmb_redismark SET count = :count WHERE epoch = :epoch AND keys = :keys AND count < :count"
)


class _State(NamedTuple):
    epoch: str
    keys: str
    reached: int
    rebuilding: bool
    versions_json: str

    @property
    def watermark(self) -> Watermark:
        return Watermark(get_client(), self.epoch, self.keys.split())

    @property
    def versions(self) -> dict[str, int]:
        return msgspec.json.decode(self.versions_json, type=dict[str, int])

    def holds_every_write(self) -> bool:
        return not self.rebuilding and self.watermark.has_reached(self.reached)

    def outdated(self) -> list[Index]:
        built = self.versions
        return [index for index in INDEXES.values() if built.get(index.name) != index.version]


def _state() -> _State | None:
    return next((_State(*row) for row in _read_state.rows()), None)


def is_consistent() -> bool:
    """Whether Redis holds every write that was made under `tracked`, in today's layouts."""
    state = _state()
    return state is not None and not state.outdated() and state.holds_every_write()


@contextmanager
def tracked() -> Iterator[None]:
    """Wrap writes to Redis whose loss must be noticed. Use it outside transactions: it updates a shared row."""
    state = _state()
    if state is None:
        yield  # Nothing has been built yet, so a rebuild is due anyway.
        return
    watermark = state.watermark
    # Counting before as well as after exposes a Redis that went back in between.
    before = watermark.advance(state.reached)
    yield
    if before:
        _raise_count.rows(epoch=state.epoch, keys=state.keys, count=watermark.advance(before) or before)


def rebuild_indexes(*, force: bool = False, wait: bool = False, report: Callable[[str], None] = logger.info) -> bool:
    """Rebuild the indexes that need it, or with `force` all, and say whether any did. One process does at a time."""
    if not force and is_consistent():
        _watch_new_primaries()
        return False
    with _lease(wait) as held:
        if not held or (not force and is_consistent()):
            return False
        state = _state()
        built = state.versions if state else {}
        if state and not force and state.holds_every_write():
            due, epoch = state.outdated(), state.epoch
        else:
            due, epoch = list(INDEXES.values()), _begin_epoch()
        with tracked():
            for index in due:
                report(f"Rebuilding {index.name}")
                index.repair(built_version=built.get(index.name, 1))
        versions = msgspec.json.encode({index.name: index.version for index in INDEXES.values()}).decode()
        RedisState.objects.filter(epoch=epoch).update(rebuilding=False, versions=versions)
        if not is_consistent():
            raise UnavailableError("Redis lost data again while it was being rebuilt.")
        return True


def _begin_epoch() -> str:
    epoch, keys = secrets.token_hex(8), [KEY, *missing_keys(get_client(), [KEY])]
    fresh = {"epoch": epoch, "keys": " ".join(keys), "count": 0, "rebuilding": True}
    RedisState.objects.update_or_create(pk=1, defaults=fresh)
    Watermark(get_client(), epoch, keys).start_at(0)
    return epoch


def _watch_new_primaries() -> None:
    """A primary that joins a Cluster is given consistent data, so it needs a watermark and no rebuild."""
    if (state := _state()) and (added := missing_keys(get_client(), state.keys.split())):
        Watermark(get_client(), state.epoch, added).start_at(state.reached)
        # If the count has moved on meanwhile, the next look tries again.
        unchanged = RedisState.objects.filter(epoch=state.epoch, keys=state.keys, count=state.reached)
        unchanged.update(keys=" ".join([state.keys, *added]))


@contextmanager
def _lease(wait: bool) -> Iterator[bool]:
    """A short lock, renewed while it is held, so that a holder that dies is soon replaced."""
    lock = get_bulk_client().lock("rebuilding", timeout=LEASE_SECONDS, thread_local=False)
    if not lock.acquire(blocking=wait):
        yield False
        return
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 3):
            with suppress(RedisError):
                lock.reacquire()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield True
    finally:
        done.set()
        with suppress(RedisError):
            lock.release()
