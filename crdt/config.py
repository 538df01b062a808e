"""What describes a farm, whether it comes from the CRDT setting, from flags or from code."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from crdt.errors import InvalidConfig
from crdt.farm.hashes import HASHES
from crdt.wire.endpoints import Endpoint, parse_farm

READ_STRATEGIES = ("SendAllReadAll", "SendOneReadOne", "SendAllReadFirstLinger", "SendVarReadFirstLinger")
REPAIR_STRATEGIES = ("RateLimitedRepairs", "AllRepairs", "NoRepairs")


@dataclass
class Config:
    """Times are in seconds. A negative rate is unlimited."""

    farm: str = field(repr=False)  # may hold passwords
    prefix: str = ""
    hash: str = "murmur3"
    write_quorum: int | str = "51%"
    read_strategy: str = "SendAllReadAll"
    read_threshold_rate: int = 2000
    read_threshold_latency: float = 0.05
    repair_strategy: str = "RateLimitedRepairs"
    repair_rate: int = 1000
    max_size: int | None = None
    connect_timeout: float = 3.0
    read_timeout: float = 3.0
    write_timeout: float = 3.0
    select_gap: float = 0.0

    def __post_init__(self) -> None:
        self._check_types()
        self.hash = _choose("hash", self.hash, HASHES)
        self.read_strategy = _choose("read strategy", self.read_strategy, READ_STRATEGIES)
        self.repair_strategy = _choose("repair strategy", self.repair_strategy, REPAIR_STRATEGIES)
        self.clusters: list[list[Endpoint]] = parse_farm(self.farm)
        self.writes_needed = _count_quorum(str(self.write_quorum), len(self.clusters))
        # The fewest answers that are sure to include a cluster of every write's quorum.
        self.reads_needed = len(self.clusters) - self.writes_needed + 1
        if self.max_size is not None and self.max_size < 1:
            raise InvalidConfig("The maximum size must be at least 1. Leave it out to trim nothing.")
        if not min(self.connect_timeout, self.read_timeout, self.write_timeout) > 0:
            raise InvalidConfig("Timeouts must be above zero.")
        if "{" in self.prefix and any(cluster[0].clustered for cluster in self.clusters):
            raise InvalidConfig("On Redis Cluster the prefix must not hold '{', which would start a hash tag.")

    def _check_types(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if not isinstance(value, int | float if option.type is float else option.type):  # type: ignore[arg-type]
                expected = getattr(option.type, "__name__", option.type)
                raise InvalidConfig(f"{option.name.upper()} must be {expected}, not {type(value).__name__}.")


def _choose(what: str, given: str, names: Iterable[str]) -> str:
    for name in names:
        if name.lower() == given.lower():
            return name
    raise InvalidConfig(f"Unknown {what} {given!r}. Choose from {', '.join(names)}.")


def _count_quorum(text: str, clusters: int) -> int:
    if match := re.fullmatch(r"([0-9]{1,3})(%?)", text.strip()):
        count = math.ceil(int(match[1]) * clusters / 100) if match[2] else int(match[1])
        if 1 <= count <= clusters:
            return count
    raise InvalidConfig(f"The write quorum must be a count from 1 to {clusters}, or 1% to 100%, not {text!r}.")
