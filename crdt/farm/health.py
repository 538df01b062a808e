"""What each Redis says about itself."""

from dataclasses import dataclass

from crdt.errors import Unavailable
from crdt.farm.session import Session
from crdt.farm.walk import servers_of
from crdt.wire.endpoints import Endpoint

OLDEST_REDIS = (6, 2)  # brought ZADD GT and ZMSCORE


@dataclass
class Shard:
    cluster: int
    name: str
    version: str = ""
    memory: str = ""
    fault: str = ""  # the store cannot work with it
    warning: str = ""


async def inspect_shards(session: Session) -> list[Shard]:
    shards = []
    identities: dict[tuple[str, int], Endpoint] = {}
    for number, cluster in enumerate(session.clusters, 1):
        try:
            endpoints = await servers_of(session, cluster)
        except Unavailable as error:
            shards.append(Shard(number, cluster.shards[0].name, warning=f"Cannot reach {error}"))
            continue
        for endpoint in endpoints:
            shard = Shard(number, endpoint.name)
            shards.append(shard)
            try:
                lines = (await session.ask(endpoint, b"INFO")).decode(errors="replace").splitlines()
            except Unavailable as error:
                shard.warning = f"Cannot reach {error}"
                continue
            info = dict(line.split(":", 1) for line in lines if ":" in line)
            shard.version, shard.memory = info.get("redis_version", "0"), info.get("used_memory_human", "")
            twin = identities.setdefault((info.get("run_id", endpoint.name), endpoint.db), endpoint)
            shard.fault = _fault(endpoint, shard.version, info.get("cluster_enabled") == "1", twin)
            if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
                shard.warning = f"{endpoint} may evict sets and tombstones ({policy}). Set maxmemory-policy noeviction."
    return shards


def _fault(endpoint: Endpoint, version: str, clustered: bool, twin: Endpoint) -> str:
    if tuple(int(part) for part in version.split(".")[:2]) < OLDEST_REDIS:
        return f"{endpoint} runs Redis {version}, which is too old: {'.'.join(map(str, OLDEST_REDIS))} is the least."
    if clustered and not endpoint.clustered:
        return f"{endpoint} is a node of a Redis Cluster. Name it as redis+cluster://{endpoint}."
    if twin != endpoint:
        return f"{twin} and {endpoint} are the same Redis."
    return ""
