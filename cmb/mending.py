"""Notices a Redis that came back empty or older than it was, and refills it from SQL."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from cmb.errors import UnavailableError
from cmb.models import RedisMark
from cmb.redis.client import get_bulk_client, get_client
from cmb.redis.mark import KEY, Mark, missing_keys
from cmb.sql import Statement

logger = logging.getLogger(__name__)

LEASE_SECONDS = 6

Step = Callable[[], None]
_steps: dict[str, Step] = {}
_read_mark = Statement("SELECT epoch, keys, count, mending FROM cmb_redismark")
_raise_mark = Statement(
    "UPDATE cmb_redismark SET count = :count WHERE epoch = :epoch AND keys = :keys AND count < :count"
)


def step(name: str) -> Callable[[Step], Step]:
    """Register a function that makes one Redis structure agree with SQL, whatever it held, beside live traffic."""

    def register(function: Step) -> Step:
        _steps[name] = function
        return function

    return register


def is_whole() -> bool:
    """Whether Redis holds every write that was made under `recorded`."""
    for epoch, keys, count, mending in _read_mark.rows():
        return not mending and Mark(get_client(), epoch, keys.split()).has_reached(count)
    return False


@contextmanager
def recorded() -> Iterator[None]:
    """Wrap writes to Redis whose loss must be noticed. Use it outside transactions: it updates a shared row."""
    known = _read_mark.rows()
    if not known:
        yield  # Nothing has been built yet, so a mend is due anyway.
        return
    epoch, keys, count, _ = known[0]
    mark = Mark(get_client(), epoch, keys.split())
    # Counting before as well as after exposes a Redis that went back in between.
    before = mark.advance(count)
    yield
    if before:
        _raise_mark.rows(epoch=epoch, keys=keys, count=mark.advance(before) or before)


def mend(*, force: bool = False, wait: bool = False, report: Callable[[str], None] = logger.info) -> bool:
    """Run every step if Redis needs it, and say whether they ran. Only one process mends at a time."""
    if not force and is_whole():
        _mark_new_primaries()
        return False
    with _lease(wait) as held:
        if not held or (not force and is_whole()):
            return False
        epoch, keys = secrets.token_hex(8), [KEY, *missing_keys(get_client(), [KEY])]
        fresh = {"epoch": epoch, "keys": " ".join(keys), "count": 0, "mending": True}
        RedisMark.objects.update_or_create(pk=1, defaults=fresh)
        Mark(get_client(), epoch, keys).start_at(0)
        with recorded():
            for name, function in _steps.items():
                report(f"Rebuilding {name}")
                function()
        RedisMark.objects.filter(epoch=epoch).update(mending=False)
        if not is_whole():
            raise UnavailableError("Redis lost data again while it was being rebuilt.")
        return True


def _mark_new_primaries() -> None:
    """A primary that joins a Cluster is given data that was whole, so it needs a mark and no rebuild."""
    for epoch, keys, count, _ in _read_mark.rows():
        if added := missing_keys(get_client(), keys.split()):
            Mark(get_client(), epoch, added).start_at(count)
            # If the count has moved on meanwhile, the next look tries again.
            RedisMark.objects.filter(epoch=epoch, keys=keys, count=count).update(keys=" ".join([keys, *added]))


@contextmanager
def _lease(wait: bool) -> Iterator[bool]:
    """A short lock, renewed while it is held, so that a mender that dies is soon replaced."""
    lock = get_bulk_client().lock("mending", timeout=LEASE_SECONDS, thread_local=False)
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
