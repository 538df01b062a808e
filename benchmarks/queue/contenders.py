"""Each queue set up for speed: no stored results, no logging per job, no optional middleware or events."""

import logging
import threading
from collections.abc import Callable
from itertools import batched
from typing import Any, NamedTuple

import dramatiq
from celery import Celery
from dramatiq.brokers.redis import RedisBroker
from huey import RedisHuey

from benchmarks.queue.processes import worker
from cmb.queue.jobs import batch_job, job

ITEMS_A_MESSAGE = 100

Handler = Callable[[Any], None]


class Contender(NamedTuple):
    enqueue: Callable[[list[Any]], object]
    work: Callable[[], object]


def ours_singly(url: str, handler: Handler) -> Contender:
    task = job("singly", queue="singly")(handler)
    return Contender(_each(task.enqueue), worker("singly"))


def ours_batched(url: str, handler: Handler) -> Contender:
    task = batch_job("batched", queue="batched", size=ITEMS_A_MESSAGE)(_each(handler))
    return Contender(task.enqueue_many, worker("batched"))


def with_huey(url: str, handler: Handler) -> Contender:
    huey = RedisHuey(url=url, results=False)
    task = huey.task(name="noop")(handler)
    return Contender(_each(task), lambda: huey.create_consumer(workers=1, periodic=False).run())


def with_dramatiq(url: str, handler: Handler) -> Contender:
    broker = RedisBroker(url=url, middleware=[])  # type: ignore[no-untyped-call]
    actor = dramatiq.actor(actor_name="noop", broker=broker)(handler)

    def work() -> None:
        consumer = dramatiq.Worker(broker, worker_threads=1)
        # By default one thread fetches two messages at a time, and sleeps when it has both.
        consumer.queue_prefetch = 1_000
        consumer.start()
        threading.Event().wait()

    return Contender(_each(actor.send), work)


def with_celery(url: str, handler: Handler) -> Contender:
    app = Celery(broker=url, fixups=[])
    app.conf.update(task_ignore_result=True, task_protocol=1, worker_prefetch_multiplier=100)
    task = app.task(name="noop")(handler)

    def work() -> None:
        logging.disable(logging.CRITICAL)
        quiet = {f"without_{chatter}": True for chatter in ("gossip", "mingle", "heartbeat")}
        app.WorkController(pool_cls="solo", hostname="benchmark", **quiet).start()

    return Contender(_each(task.delay), work)


def in_messages(make: Callable[[str, Handler], Contender]) -> Callable[[str, Handler], Contender]:
    """The same queue with many items a message. It then has no priority, retry or deduplication for each."""

    def make_batched(url: str, handler: Handler) -> Contender:
        send, work = make(url, _each(handler))
        return Contender(lambda items: send(list(batched(items, ITEMS_A_MESSAGE, strict=False))), work)

    return make_batched


def _each(call: Callable[[str], object]) -> Callable[[list[str]], None]:
    def call_each(items: list[str]) -> None:
        for item in items:
            call(item)

    return call_each


# Ours is the first of each.
SINGLY = {"one at a time": ours_singly, "Huey": with_huey, "Dramatiq": with_dramatiq, "Celery": with_celery}
BATCHED = {
    "batched": ours_batched,
    f"Huey, {ITEMS_A_MESSAGE} a message": in_messages(with_huey),
    f"Dramatiq, {ITEMS_A_MESSAGE} a message": in_messages(with_dramatiq),
}
