"""Notices that Redis or SQL has gone back in time, or that an index has a new layout, and rebuilds from SQL."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec
from django.db import transaction
from redis import DataError, RedisError, ResponseError
from redis.exceptions import ClusterError, OutOfMemoryError

from cmb.errors import UnavailableError
from cmb.indexes import INDEXES, Index
from cmb.models import RedisState
from cmb.redis.client import get_bulk_client, get_client
from cmb.redis.watermark import KEY, Watermark, missing_keys
from cmb.sql import Statement

logger = logging.getLogger(__name__)

LEASE_SECONDS = 6
RETRY_SECONDS = 30

# When this process next tries each index whose rebuild raised.
_retry_at: dict[str, float] = {}

# By hand, since every deal and every indexed change reads this row.
_read_state = Statement("SELECT epoch, keys, count, rebuilding, versions, beat, behind FROM cmb_redismark")
_raise_count = Statement(
    "UPDATE cmb_redismark SET count = :count WHERE epoch = :epoch AND keys = :keys AND count < :count"
    " AND behind = '{}' RETURNING 1"
)


class _State(NamedTuple):
    epoch: str
    keys: str
    reached: int
    rebuilding: bool
    versions_json: str
    beat: int
    behind_json: str

    @property
    def watermark(self) -> Watermark:
        return Watermark(get_client(), self.epoch, self.keys.split())

    @property
    def counts(self) -> dict[str, int]:
        """What each key of the watermark is known to have reached."""
        behind = msgspec.json.decode(self.behind_json, type=dict[str, int])
        return dict.fromkeys(self.keys.split(), self.reached) | behind

    @property
    def versions(self) -> dict[str, int]:
        """The layout in which each index was built, or its complement (`~`) if a rebuild has failed since."""
        return msgspec.json.decode(self.versions_json, type=dict[str, int])

    def holds_every_write(self) -> bool:
        if self.rebuilding:
            return False
        if self.watermark.agrees_with(self.counts, self.beat):
            return True
        fresh = _state()  # A worker may have beaten since this row was read.
        return fresh is not None and fresh.beat > self.beat and fresh.holds_every_write()

    def outdated(self) -> list[Index]:
        built = self.versions
        return [index for index in INDEXES.values() if built.get(index.name) != index.version]


def _state() -> _State | None:
    return next((_State(*row) for row in _read_state.rows()), None)


def is_consistent(*names: str) -> bool:
    """Whether Redis holds every write made under `tracked`, with the named indexes (or all) in today's layouts."""
    state = _state()
    if state is None or any(not names or index.name in names for index in state.outdated()):
        return False
    return state.holds_every_write()


def outdated_indexes() -> list[str]:
    state = _state()
    return [index.name for index in state.outdated()] if state else list(INDEXES)


def backed_up_indexes() -> list[str]:
    return [index.name for index in INDEXES.values() if index.backed_up_as]


def beat() -> None:
    """Count one on in SQL and then in Redis, so that SQL cannot go back past this moment unnoticed."""
    if not ((state := _state()) and state.holds_every_write()):
        return
    if RedisState.objects.filter(epoch=state.epoch, beat=state.beat).update(beat=state.beat + 1):
        with suppress(OutOfMemoryError):
            state.watermark.note_beat(state.beat + 1)


@contextmanager
def tracked() -> Iterator[None]:
    """Wrap writes to Redis whose loss must be noticed. Use it outside transactions: it updates a shared row.

    A primary that is down throughout is passed over. It took no write, so it needs no rebuild when it is back.
    """
    state = _state()
    if state is None:
        yield  # Nothing has been built yet, so a rebuild is due anyway.
        return
    watermark = state.watermark
    # Counting before as well as after exposes a Redis that went back in between.
    before = watermark.advance(state.counts)
    yield
    if not all(before.values()):
        return  # A rebuild is due.
    after = watermark.advance(state.counts | before)
    if after.keys() != before.keys():
        raise ClusterError("A primary went down or came back meanwhile, so its writes may be lost unnoticed.")
    _record(state, {key: count or before[key] for key, count in watermark.level(after).items()})


def _record(state: _State, counts: dict[str, int]) -> None:
    keys, highest = state.keys.split(), max(counts.values())
    if counts == dict.fromkeys(keys, highest):
        raised = _raise_count.rows(epoch=state.epoch, keys=state.keys, count=highest)
        if raised or len(keys) == 1:
            return
    with transaction.atomic():
        row = RedisState.objects.filter(epoch=state.epoch)
        if list(row.select_for_update().values_list("pk")) and (locked := _state()):
            known = {key: max(count, counts.get(key, 0)) for key, count in locked.counts.items()}
            highest = max(known.values())
            behind = {key: count for key, count in known.items() if count < highest}
            row.update(count=highest, behind=msgspec.json.encode(behind).decode())


def rebuild_indexes(*, force: bool = False, wait: bool = False, report: Callable[[str], None] = logger.info) -> bool:
    """Rebuild the indexes that need it, or with `force` all, and say whether any did. One process does at a time.

    An index whose rebuild raises is logged, stays outdated and is tried again later.
    """
    if not force and _nothing_is_due():
        _watch_new_primaries()
        return False
    with _lease(wait) as held:
        if not held or (not force and _nothing_is_due()):
            return False
        state = _state()
        built = state.versions if state else {}
        if state and not force and state.holds_every_write():
            due, epoch = _due(state), state.epoch
        else:
            due, epoch = list(INDEXES.values()), _begin_epoch()
        with tracked():
            for index in due:
                report(f"Rebuilding {index.name}")
                before = built.get(index.name, 1)
                before = max(before, ~before)
                built[index.name] = index.version if _repaired(index, before) else ~before
        versions = msgspec.json.encode({name: built[name] for name in INDEXES if name in built}).decode()
        RedisState.objects.filter(epoch=epoch).update(rebuilding=False, versions=versions)
        if not ((state := _state()) and state.holds_every_write()):
            raise UnavailableError("Redis lost data again while it was being rebuilt.")
        return True


def _due(state: _State) -> list[Index]:
    return [index for index in state.outdated() if _retry_at.get(index.name, 0) <= time.monotonic()]


def _nothing_is_due() -> bool:
    state = _state()
    return state is not None and not _due(state) and state.holds_every_write()


def _repaired(index: Index, built_version: int) -> bool:
    try:
        index.repair(built_version)
    except Exception as error:
        if isinstance(error, RedisError) and type(error) not in (ResponseError, DataError):
            raise  # An outage, which the other indexes would meet too.
        logger.exception("The index %s could not be rebuilt, and will be tried again.", index.name)
        _retry_at[index.name] = time.monotonic() + RETRY_SECONDS
        return False
    _retry_at.pop(index.name, None)
    return True


def _begin_epoch() -> str:
    epoch, keys = secrets.token_hex(8), [KEY, *missing_keys(get_client(), [KEY])]
    fresh = {"epoch": epoch, "keys": " ".join(keys), "count": 0, "behind": "{}", "beat": 0, "rebuilding": True}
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
