"""`cmb worker` with jobs that report to Redis, for the tests that need a real process."""

import os
import signal
import sys
import time
from datetime import timedelta

import django

django.setup()

from django.core.management import call_command  # noqa: E402

from cmb.queue.jobs import batch_job, job  # noqa: E402
from cmb.queue.models import DurableItem  # noqa: E402
from cmb.redis.client import get_client  # noqa: E402
from cmb.runtime import startup  # noqa: E402


@job("slow", queue="test")
def slow(item):
    get_client().rpush("started", item)
    while not get_client().exists("go"):
        time.sleep(0.01)
    get_client().rpush("done", item)


@batch_job("deadly", queue="test", attempts=2, lease=timedelta(seconds=1))
def deadly(items):
    if "killer" in items:
        os.kill(os.getpid(), signal.SIGKILL)
    get_client().rpush("done", *items)


@job("query", queue="test", attempts=1)
def query(item):
    DurableItem.objects.count()
    get_client().rpush("done", item)


startup.ensure_schema()
call_command("worker", "--queue=test", *sys.argv[1:])
