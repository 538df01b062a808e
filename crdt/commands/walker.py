"""Walk every key of the farm, and make its copies identical."""

import argparse
import gc
import math
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from prometheus_client import start_http_server

from crdt.commands import flags
from crdt.commands.flags import add_flag, boolean, duration, logger
from crdt.config import Config
from crdt.errors import InvalidConfig, Unavailable
from crdt.farm.walk import Plan, walk
from crdt.store import Store

_SHORTEST_PASS = 1.0  # seconds; an empty or unreachable farm is not walked in a tight loop


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_shared_flags(parser, port=6060, namespace="roshiwalker")
    add_flag(parser, "batch.size", int, "keys compared at once, up to 500", default=100)
    add_flag(parser, "max.keys.per.second", int, "keys visited a second; negative is unlimited", default=1000)
    add_flag(parser, "scan.log.interval", duration, "no effect, as in Roshi")
    add_flag(parser, "once", boolean, "walk once, and exit with status 1 if anything was left undone")
    add_flag(parser, "purge.tombstones.below", float, "remove tombstones under this score that every cluster holds")
    add_flag(parser, "move.misplaced", boolean, "move keys that an earlier list of shards left on the wrong shard")


def run(options: flags.Options, fallback: Callable[[], Config] | None = None) -> None:
    plan = Plan(
        options["batch_size"],
        options["max_keys_per_second"],
        options["purge_tombstones_below"],
        options["move_misplaced"],
    )
    if plan.batch_size < 1 or plan.keys_per_second == 0:
        raise InvalidConfig("-batch.size must be at least 1, and -max.keys.per.second must not be 0.")
    if math.isnan(plan.purge_below or 0):
        raise InvalidConfig("-purge.tombstones.below must be a number.")
    store = flags.open_store(options, fallback)
    host, port = flags.http_address(options)
    try:
        start_http_server(port, host or "0.0.0.0", store.metrics.registry())
    except OSError as error:
        logger.warning("Walking without /metrics: cannot listen on %s:%d: %s.", host, port, error.strerror)
    gc.freeze()
    gc.set_threshold(50_000)
    if options["once"]:
        if not _walk_once(store, plan):
            raise Unavailable("The walk was incomplete.")
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            next_pass = time.monotonic() + _SHORTEST_PASS
            _walk_once(store, plan)
            time.sleep(max(0.0, next_pass - time.monotonic()))


def _walk_once(store: Store, plan: Plan) -> bool:
    began = time.monotonic()
    tally = store.run(walk, plan)
    logger.info(
        "walked %d keys in %.2fs: %d entries copied, %d tombstones purged, %d failures",
        *(tally.keys, time.monotonic() - began, tally.copied, tally.purged, tally.failures),
    )
    if tally.misplaced and not plan.move_misplaced:
        logger.warning(
            "%d keys are on the wrong shard. Check the farm string and hash; see -move.misplaced.", tally.misplaced
        )
    for cause in tally.causes:
        logger.warning("failed: %s", cause)
    return not tally.failures


def main() -> None:
    flags.run_program("crdt_walker", add_arguments, run)


if __name__ == "__main__":
    main()
