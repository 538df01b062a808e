"""/metrics for Prometheus: the requests of all this server's web processes, and the state of Redis and the queues."""

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from django.conf import settings
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest, values
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from cmb.api.errors import OUTAGES
from cmb.models import OutboxRow
from cmb.monitoring import probes
from cmb.queue import control
from cmb.redis.client import get_client, primaries

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_requests = Histogram(
    "cmb_request_seconds", "Time spent on a request.", ["method", "route", "status"], buckets=BUCKETS, registry=None
)
_series = cache(_requests.labels)


def share_between_processes() -> None:
    """Count in files, in a folder that this web process shares with the others of the same parent."""
    machine = settings.DATA_DIR / "metrics" / socket.gethostname()
    folder = machine / str(os.getppid())
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in machine.iterdir():
        try:
            os.kill(int(earlier.name), 0)
        except ProcessLookupError, PermissionError:
            if earlier != folder:
                shutil.rmtree(earlier, ignore_errors=True)
    os.environ[_FOLDER_VARIABLE] = str(folder)
    values.ValueClass = values.MultiProcessValue()  # type: ignore[no-untyped-call]


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _series(method if method in _METHODS else "other", route, status).observe(seconds)


def view(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse("Set CMB_METRICS_TOKEN to turn this on.\n", "text/plain", status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    registry = CollectorRegistry()
    if _FOLDER_VARIABLE in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_State())
    return HttpResponse(generate_latest(registry), CONTENT_TYPE_LATEST)


class _State(Collector):
    """What cannot be read just now is left out, and never reported as zero."""

    def collect(self) -> Iterator[Metric]:
        parts = probes.working_parts()
        yield _gauge("up", "Whether a part works.", ["part"], {(name,): up for name, up in parts.items()})
        for needs, measure in (("database", _outbox), ("redis", _memory), ("redis", _queues)):
            with suppress(*OUTAGES):
                yield from measure() if parts[needs] else ()


def _outbox() -> Iterator[Metric]:
    found, now = OutboxRow.objects.aggregate(rows=Count("pk"), oldest=Min("created_at")), timezone.now()
    yield GaugeMetricFamily("cmb_outbox_rows", "Events that a subscriber has yet to handle.", found["rows"])
    lag = (now - (found["oldest"] or now)).total_seconds()
    yield GaugeMetricFamily("cmb_outbox_lag_seconds", "The age of the oldest of them.", lag)


def _memory() -> Iterator[Metric]:
    nodes: dict[str, Any] = {name: node.info("memory") for name, node in primaries(get_client()).items()}
    for name, field in (("redis_memory_bytes", "used_memory"), ("redis_memory_limit_bytes", "maxmemory")):
        yield _gauge(name, f"Redis's {field}.", ["node"], {(node,): info[field] for node, info in nodes.items()})


def _queues() -> Iterator[Metric]:
    queues = control.statistics()
    jobs = {(queue.name, job): counts for queue in queues for job, counts in queue.jobs.items()}
    states = ("due", "scheduled", "leased", "retrying", "dead")
    items = {(*job, state): getattr(counts, state) for job, counts in jobs.items() for state in states}
    waits = {job: counts.oldest_wait.total_seconds() for job, counts in jobs.items()}
    # Prometheus keeps the label `job` for itself.
    yield _gauge("queue_items", "Items of a job.", ["queue", "name", "state"], items)
    yield _gauge("queue_wait_seconds", "The longest wait of a due item.", ["queue", "name"], waits)
    yield _gauge("queue_paused", "Whether staff paused it.", ["queue"], {(one.name,): one.paused for one in queues})


def _gauge(name: str, description: str, labels: list[str], samples: dict[Any, Any]) -> Metric:
    gauge = GaugeMetricFamily(f"cmb_{name}", description, labels=labels)
    for label_values, value in samples.items():
        gauge.add_metric(label_values, value)
    return gauge
