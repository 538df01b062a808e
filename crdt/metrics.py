"""Roshi's metrics under Roshi's names, for Prometheus and statsd.

They are plain numbers until scraped: prometheus_client's own counters would add a lock to each of the ten
that a select touches, rename them with `_total`, and offer no quantiles.
"""

import random
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric, SummaryMetricFamily, UnknownMetricFamily

COUNTERS = [
    f"{group}.{name}"
    for group, names in {
        "insert": "call record quorum_failure",
        "delete": "call record quorum_failure",
        "select": "call keys send_to partial_error retrieved returned repair_needed "
        "send_all_permit_granted send_all_permit_rejected send_all_promotion",
        "repair": "call request discarded write_success write_failure",
        "walk": "keys",
    }.items()
    for name in names.split()
]
DURATIONS = [
    *("insert.call", "insert.record", "delete.call", "delete.record"),
    *("select", "select.first_response", "select.blocking", "select.overhead"),
]
QUANTILES = (0.5, 0.9, 0.99)


class Statsd:
    def __init__(self, host: str, port: int, prefix: str, sample_rate: float) -> None:
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
        self._address = address
        self._socket = socket.socket(family, kind)
        self._socket.setblocking(False)
        self._prefix = prefix
        self._rate = sample_rate
        self._suffix = f"|@{sample_rate}" if sample_rate < 1 else ""

    def send(self, bucket: str, value: float, unit: str) -> None:
        if random.random() < self._rate:
            with suppress(OSError):
                self._socket.sendto(f"{self._prefix}{bucket}:{value}|{unit}{self._suffix}".encode(), self._address)


class _Summary:
    def __init__(self) -> None:
        self.count = 0
        self.total = 0.0
        self.recent: deque[tuple[float, float]] = deque(maxlen=2048)


class Metrics:
    def __init__(self, namespace: str = "crdt", summary_age: float = 10.0, statsd: Statsd | None = None) -> None:
        self.counts = dict.fromkeys(COUNTERS, 0)
        self._summaries = {name: _Summary() for name in DURATIONS}
        self._namespace = namespace
        self._summary_age = summary_age
        self._statsd = statsd

    def count(self, name: str, amount: int = 1) -> None:
        self.counts[name] += amount
        if self._statsd:
            self._statsd.send(f"{name}.count", amount, "c")

    def time(self, name: str, seconds: float, now: float, calls: int = 1) -> None:
        summary = self._summaries[name]
        summary.count += calls
        summary.total += seconds * calls
        summary.recent.append((now, seconds))
        if self._statsd:
            for _ in range(calls):
                self._statsd.send(f"{name}.duration", round(seconds * 1000, 3), "ms")

    def collect(self) -> Iterator[Metric]:
        """Makes this a collector that a prometheus_client registry accepts."""
        for name, count in self.counts.items():
            yield UnknownMetricFamily(self._name(name, "count"), f"Running total of {name}.", value=count)
        oldest = time.monotonic() - self._summary_age
        for name, summary in self._summaries.items():
            full_name = self._name(name, "duration_nanoseconds")
            family = SummaryMetricFamily(full_name, f"Time spent in {name}.", summary.count, summary.total * 1e9)
            recent = sorted(seconds for at, seconds in summary.recent.copy() if at >= oldest)
            for quantile in QUANTILES:
                value = recent[int(quantile * len(recent))] * 1e9 if recent else float("nan")
                family.add_sample(full_name, {"quantile": str(quantile)}, value)
            yield family

    def registry(self) -> CollectorRegistry:
        registry = CollectorRegistry()
        registry.register(self)
        return registry

    def render(self) -> bytes:
        return generate_latest(self.registry())

    def _name(self, name: str, suffix: str) -> str:
        return "_".join(filter(None, [self._namespace, *name.split("."), suffix]))
