"""Workers as forked processes, which start at once and share memory with the benchmark."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess

from django import db
from django.core.management import call_command

FORK = multiprocessing.get_context("fork")


def start(target: Callable[[], object]) -> BaseProcess:
    db.connections.close_all()
    process = FORK.Process(target=target)
    process.start()
    return process


def kill(process: BaseProcess) -> None:
    process.kill()
    process.join()


@contextmanager
def forked(target: Callable[[], object]) -> Iterator[BaseProcess]:
    process = start(target)
    try:
        yield process
    finally:
        kill(process)


def worker(*queues: str) -> Callable[[], object]:
    """`cmb worker` on the given queues, or on all."""
    return lambda: call_command("worker", *(f"--queue={queue}" for queue in queues))
