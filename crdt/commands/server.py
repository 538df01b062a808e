"""Serve the set store over Roshi's HTTP protocol."""

import argparse
import gc
import os
import socket
from collections.abc import Callable

import uvloop

from crdt.commands import flags
from crdt.commands.flags import add_flag, duration, logger
from crdt.config import READ_STRATEGIES, REPAIR_STRATEGIES, Config
from crdt.errors import InvalidConfig
from crdt.farm.session import Farm
from crdt.server.app import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_shared_flags(parser, port=6302, namespace="roshiserver")
    for name, kind, field, about in (
        ("write.quorum", str, "write_quorum", "clusters that must take a write: a count or a share (default 51%)"),
        ("read.strategy", str, "read_strategy", f"{', '.join(READ_STRATEGIES)} (default: the first)"),
        ("read.threshold.rate", int, "read_threshold_rate", "keys a second that SendVar asks all for (default 2000)"),
        ("read.threshold.latency", duration, "read_threshold_latency", "when SendVar asks the rest (default 50ms)"),
        ("repair.strategy", str, "repair_strategy", f"{', '.join(REPAIR_STRATEGIES)} (default: the first)"),
        ("repair.max.keys.per.second", int, "repair_rate", "members repaired a second (default 1000)"),
    ):
        add_flag(parser, f"farm.{name}", kind, about, dest=field)
    add_flag(parser, "http.token", str, "require `Authorization: Bearer TEXT`; also read from CRDT_TOKEN")


def run(options: flags.Options, fallback: Callable[[], Config] | None = None) -> None:
    store = flags.open_store(options, fallback)
    store.close()
    config = store.config
    listener = _listen(*flags.http_address(options))
    logger.info(
        "%d clusters, write quorum %d, %s, %s, %s",
        *(len(config.clusters), config.writes_needed, config.read_strategy, config.repair_strategy),
        f"at most {config.max_size} members a key" if config.max_size else "nothing trimmed",
    )
    logger.info("listening on %s:%d", *listener.getsockname()[:2])
    # A batch makes thousands of short-lived tuples, and by default each 700 would start a collection.
    gc.freeze()
    gc.set_threshold(50_000)
    uvloop.run(serve(Farm(config, store.metrics), listener, options["http_token"] or os.getenv("CRDT_TOKEN", "")))


def _listen(host: str, port: int) -> socket.socket:
    both = not host and socket.has_dualstack_ipv6()
    try:
        family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except OSError as error:
        raise InvalidConfig(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def main() -> None:
    flags.run_program("crdt_server", add_arguments, run)


if __name__ == "__main__":
    main()
