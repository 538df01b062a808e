"""Open streams and delivered messages, beside Django Channels with channels-redis on the same web server."""

import asyncio
import os
import resource
from argparse import Namespace
from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.live import clients
from benchmarks.servers import free_port, product, progress, running, wait_until
from cmb.runtime.supervisor import web_command

WORKERS = 2
CONTENDERS = (
    ("cmb.asgi:application", clients.OurSender),
    ("benchmarks.live.with_channels:application", clients.ChannelsSender),
)


def run(options: Namespace) -> Iterator[Figure]:
    connections, seconds = (400, 1.0) if options.quick else (10_000, 5.0)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with product():
        from benchmarks.live import town  # It uses models.

        results = []
        for application, sender in CONTENDERS:
            progress(f"{application}: {connections:,} connections")
            couples, port = town.invent_couples(connections // 2), free_port()
            with running([*web_command("127.0.0.1", port, WORKERS)[:-1], application], env=os.environ) as server:
                wait_until(lambda port=port: clients.answers(port), "the web server")  # type: ignore[misc]
                result = asyncio.run(clients.measure(port, server.pid, couples, sender, seconds))
            if (stored := town.count_messages(couples)) != result.messages:
                raise RuntimeError(f"{result.messages} messages were delivered, but {stored} are stored")
            results.append(result)
    ours, theirs = results
    memory = (f"memory for each of {connections:,} open connections", "KB", ours.kilobytes_each, theirs.kilobytes_each)
    rate = (f"messages delivered at p99 under {clients.P99_LIMIT_MS} ms", "a second", ours.rate, theirs.rate)
    yield Figure(*memory) if options.quick else Figure.cost(*memory, times=2)
    if not (options.quick or ours.rate):
        raise RuntimeError(f"No number of senders kept our p99 under {clients.P99_LIMIT_MS} ms")
    yield Figure(*rate) if options.quick else Figure.rate(*rate, times=2)
    yield Figure("p99 from sending to delivery, at that rate", "ms", ours.p99_ms, theirs.p99_ms)
