"""Which loads are still running, and how each command last fared."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.core.cache import cache
from django.db.models import Max, QuerySet
from django.utils import timezone
from redis import RedisError

from cmb.batch.models import Load

HEARTBEAT = timedelta(seconds=5)
SILENT_AFTER = timedelta(minutes=1)


def last_of_each_command() -> QuerySet[Load]:
    """Dry runs aside."""
    real = Load.objects.exclude(status=Load.Status.CHECKED)
    return Load.objects.filter(pk__in=real.order_by().values("command").annotate(last=Max("pk")).values("last"))


@contextmanager
def heartbeat(load: Load) -> Iterator[None]:
    """In Redis, since the load may hold SQLite's only write lock."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT.total_seconds()):
            with suppress(RedisError):
                cache.set(_key(load), True, SILENT_AFTER.total_seconds())

    threading.Thread(name="load heartbeat", target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def mark_killed() -> None:
    """A killed load cannot say so itself. If it is in fact still running, it overwrites this when it ends."""
    running = Load.objects.filter(status=Load.Status.RUNNING, started_at__lt=timezone.now() - SILENT_AFTER)
    with suppress(RedisError):
        for load in running:
            if not cache.has_key(_key(load)):
                running.filter(pk=load.pk).update(status=Load.Status.INTERRUPTED, error="Its process was killed.")


def _key(load: Load) -> str:
    return f"running-load:{load.pk}"
