"""The flags that the server and the walker share, spelled as Roshi spells them."""

import argparse
import logging
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from crdt.config import Config
from crdt.errors import CrdtError, InvalidConfig
from crdt.farm.health import inspect_shards
from crdt.metrics import Metrics, Statsd
from crdt.store import Store
from crdt.wire.endpoints import split_address

logger = logging.getLogger("crdt")

Options = Mapping[str, Any]
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_AMOUNT = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_SECONDS)})"


def duration(text: str) -> float:
    """Go's notation, in seconds."""
    if text != "0" and not re.fullmatch(f"(?:{_AMOUNT})+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 50ms, 3s or 1m30s")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_AMOUNT, text))


def address(text: str) -> tuple[str, int] | None:
    try:
        return split_address(text) if text else None
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def boolean(text: str) -> bool:
    if text.lower() not in ("1", "t", "true", "0", "f", "false"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return text.lower() in ("1", "t", "true")


def add_flag(parser: argparse.ArgumentParser, name: str, kind: Callable[[str], Any], about: str, **more: Any) -> None:
    """Go takes one dash or two."""
    more.setdefault("dest", name.replace(".", "_"))
    if kind is boolean:
        more |= {"nargs": "?", "const": True, "default": False}
    elif more.get("default"):
        about += f" (default {more['default']})"
    metavar = {str: "TEXT", int: "N", float: "NUMBER"}.get(kind, kind.__name__.upper())  # type: ignore[call-overload]
    parser.add_argument(f"-{name}", f"--{name}", type=kind, metavar=metavar, help=about.replace("%", "%%"), **more)


def add_shared_flags(parser: argparse.ArgumentParser, *, port: int, namespace: str) -> None:
    """A flag whose `dest` is a field of Config overrides that field."""
    parser.add_argument("-help", action="help", help=argparse.SUPPRESS)
    add_flag(parser, "redis.instances", str, "the farm string; without it, the CRDT setting applies", dest="farm")
    for phase in ("connect", "read", "write"):
        add_flag(parser, f"redis.{phase}.timeout", duration, f"{phase} timeout (default 3s)", dest=f"{phase}_timeout")
    add_flag(parser, "redis.mcpi", int, "no effect: one pipelined connection to each Redis carries everything")
    add_flag(parser, "redis.hash", str, "murmur3 (default), fnv or fnva", dest="hash")
    add_flag(parser, "key.prefix", str, "text to put before every name in Redis", dest="prefix")
    add_flag(parser, "max.size", int, "most live members of a key (default: no cap; Roshi's is 10000)")
    add_flag(parser, "select.gap", duration, "stagger between the shards of one select")
    add_flag(parser, "http.address", address, "where to listen; :PORT is every interface", default=f"127.0.0.1:{port}")
    add_flag(parser, "statsd.address", address, "host:port of statsd")
    add_flag(parser, "statsd.sample.rate", float, "share of measurements sent to statsd", default=0.1)
    add_flag(parser, "statsd.bucket.prefix", str, "prefix of statsd names", default="myservice.")
    add_flag(parser, "prometheus.namespace", str, "prefix of Prometheus names", default=namespace)
    add_flag(parser, "prometheus.max.summary.age", duration, "window of the quantiles", default="10s")


def open_store(options: Options, fallback: Callable[[], Config] | None) -> Store:
    """The store that the flags describe, once its servers are known to be fit."""
    _log_to_stdout()
    given = {field.name: options[field.name] for field in fields(Config) if options.get(field.name) is not None}
    if "farm" in given:
        config = Config(**given)
    elif fallback:
        config = replace(fallback(), **given)
    else:
        raise InvalidConfig("-redis.instances is required.")
    store = Store(config, _metrics(options))
    shards = store.run(inspect_shards)
    if faults := [shard.fault for shard in shards if shard.fault]:
        raise InvalidConfig(" ".join(faults))
    for shard in shards:
        if shard.warning:
            logger.warning("%s", shard.warning)
    return store


def http_address(options: Options) -> tuple[str, int]:
    if not options["http_address"]:
        raise InvalidConfig("-http.address must be host:port.")
    host, port = options["http_address"]
    return host, port


def run_program(
    name: str, add_arguments: Callable[[argparse.ArgumentParser], None], run: Callable[[Options], None]
) -> None:
    parser = argparse.ArgumentParser(prog=name, description=sys.modules[run.__module__].__doc__)
    add_arguments(parser)
    try:
        run(vars(parser.parse_args()))
    except CrdtError as error:
        sys.exit(f"{name}: {error}")


def _metrics(options: Options) -> Metrics:
    statsd = None
    if options["statsd_address"]:
        host, port = options["statsd_address"]
        try:
            statsd = Statsd(host or "localhost", port, options["statsd_bucket_prefix"], options["statsd_sample_rate"])
        except OSError as error:
            raise InvalidConfig(f"Cannot use statsd at {host}:{port}: {error.strerror}.") from None
    return Metrics(options["prometheus_namespace"], options["prometheus_max_summary_age"], statsd)


def _log_to_stdout() -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
