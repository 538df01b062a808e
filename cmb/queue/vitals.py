"""Signs of life: when each worker was last seen, and when a job that people wait for last failed."""

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple

from cmb.queue.registry import Job, queue_names
from cmb.redis.client import get_client

WORKERS = "vitals:workers"
SILENT_AFTER = timedelta(seconds=30)
# A killed worker cannot sign off.
FORGOTTEN_AFTER = timedelta(minutes=15)
FAILURE_SHOWN_FOR = timedelta(minutes=5)


class SeenWorker(NamedTuple):
    name: str
    queues: list[str]
    ago: timedelta

    @property
    def is_silent(self) -> bool:
        return self.ago > SILENT_AFTER


def note_alive(worker: str, queues: Iterable[str]) -> None:
    get_client().hset(WORKERS, worker, json.dumps([_now(), sorted(queues)]))


def sign_off(worker: str) -> None:
    get_client().hdel(WORKERS, worker)


def workers() -> list[SeenWorker]:
    """It forgets one that is long silent, once others serve its queues."""
    stored: Any = get_client().hgetall(WORKERS)
    now, seen = _now(), []
    for name, value in sorted(stored.items()):
        at, queues = json.loads(value)
        seen.append(SeenWorker(name.decode(), queues, timedelta(seconds=now - at)))
    served = served_queues(seen)
    replaced = [
        one for one in seen if one.ago > FORGOTTEN_AFTER and served.issuperset(set(one.queues) & set(queue_names()))
    ]
    for one in replaced:
        sign_off(one.name)
    return [one for one in seen if one not in replaced]


def served_queues(seen: Iterable[SeenWorker]) -> set[str]:
    return {queue for one in seen if not one.is_silent for queue in one.queues}


def note_failure(job: Job, error: BaseException) -> None:
    """Only the error's class is kept, since its message may name someone."""
    get_client().set(_failure_key(job), type(error).__name__, ex=FAILURE_SHOWN_FOR)


def recent_failure(job: Job) -> str | None:
    error: Any = get_client().get(_failure_key(job))
    return error.decode() if error else None


def _failure_key(job: Job) -> str:
    return f"vitals:failed:{job.name}"


def _now() -> int:
    """By Redis's clock, which every machine shares."""
    moment: Any = get_client().time()
    return int(moment[0])
