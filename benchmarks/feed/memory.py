"""Redis memory per recommendation, and the seen filter's size and error."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.feed import published
from benchmarks.figures import Figure
from cmb.redis.client import get_bulk_client
from matching.feed.recommendations import Recommendations
from matching.feed.seen import SeenFilter

FLOOR_BYTES = 512
LISTS = 100
PROBES = 100_000


def recommendation_bytes() -> Figure:
    client: Any = get_bulk_client()
    random = np.random.default_rng(3)
    lists = [(1_000_000 + n, random.choice(200_000, 1000, replace=False).tolist()) for n in range(LISTS)]
    Recommendations(client, 999).replace(lists)
    for person, listed in lists:
        client.zadd(f"plain:{person}", dict(zip(listed, random.random(1000).tolist(), strict=True)))
    ours, plain = (
        sum(client.memory_usage(key, samples=0) for key in client.scan_iter(pattern, count=5000)) / LISTS / 1000
        for pattern in ("rec:*:999:*", "plain:*")
    )
    return Figure.at_most("Redis memory per recommendation", "B", ours, 16, plain)


def seen_filter(most: int) -> Iterator[Figure]:
    """Grow one filter as the feed does, and keep the worst of each figure, at its fullest and at its emptiest."""
    client: Any = get_bulk_client()
    people = np.random.default_rng(4).permutation(most + PROBES) + 1
    seen, strangers = people[:most].tolist(), people[most:]
    structure = SeenFilter(client, 999_999)
    structure.replace([])
    count, worst_error, worst_bytes = 0, 0.0, 0.0
    while count < most:
        before = structure.read()
        added = seen[count : count + max(10, count // 100)]
        count += len(added)
        if outgrown := structure.add(added):
            structure.replace(seen[:count])
        if before and (outgrown or count == most):
            worst_error = max(worst_error, float(before.contains(strangers).mean()))
        worst_bytes = max(worst_bytes, (client.memory_usage(structure.key) - FLOOR_BYTES) / count)
    fixed = published.filter_of(seen)
    fixed_error = np.mean([published.has_seen(fixed, one) for one in strangers.tolist()])
    sizes = f"10 to {most:,} seen"
    yield Figure.at_most(
        f"Seen filter, worst false positives, {sizes}", "%", 100 * worst_error, 0.5, 100 * float(fixed_error)
    )
    fixed_bytes = (len(fixed) - FLOOR_BYTES) / 10
    yield Figure.at_most(f"Seen filter, most bytes per person above 512 B, {sizes}", "B", worst_bytes, 3, fixed_bytes)
