"""Redis memory per person, by structure. Each is the growth of `used_memory` when a sample of people gain it."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.recfunctions import require_fields

from benchmarks.feed import published
from benchmarks.figures import Figure
from benchmarks.scale.world import LIST_LENGTH, World
from benchmarks.servers import redis_server
from cmb.redis.client import connect
from matching.contacts.sets import ContactSets
from matching.feed.deck import DealtCard, Deck
from matching.feed.recommendations import Recommendations
from matching.feed.seen import SeenFilter
from matching.feed.supply import DEAL
from matching.learning.vectors import VectorTable
from matching.people.geo import RECORD, GeoIndex

SAMPLE = 2000
SEEN, CONTACTS, FEATURES = 1000, 300, 100


def per_person(world: World) -> Iterator[Figure]:
    random, people = world.random, range(world.size - SAMPLE, world.size)
    # Cells cost more per person in small towns, so take whole towns from all along the list.
    located = (np.arange(world.size) // 1000) % max(1, world.size // 50_000) == 0
    listed, seen = (random.choice(world.size, count, replace=False).tolist() for count in (LIST_LENGTH, SEEN))
    contacts = np.sort(random.integers(-(2**63), 2**63 - 1, CONTACTS)).tolist()
    vectors = random.normal(size=(SAMPLE, FEATURES)).astype(np.float32)
    with redis_server() as url:
        client: Any = connect(url, timeout=60)

        def cost(write: Callable[[], object], count: int = SAMPLE) -> float:
            client.flushall()
            before = client.info("memory")["used_memory"]
            write()
            client.close()  # Its buffers are not data.
            return float(client.info("memory")["used_memory"] - before) / count

        def each(write: Callable[[int], object]) -> float:
            return cost(lambda: list(map(write, people)))

        def deal(person: int) -> None:
            deck = Deck(client, person)
            generation = deck.start(1, replacing=0).generation
            deck.append(generation, [DealtCard(one, 1) for one in listed[:DEAL]], more=True)

        records = require_fields(world.traits[: world.size][located], RECORD)
        records["prominent"] = random.random(len(records)) < 0.5
        places = np.column_stack(
            [world.columns[name][: world.size][located] for name in ("longitude", "latitude", "id")]
        )
        scores, bits = dict(zip(listed, random.random(LIST_LENGTH).tolist(), strict=True)), published.filter_of(seen)
        contact_sets = each(lambda person: ContactSets(client).replace([(person, contacts)]))
        costs = {
            "geo index": (
                cost(lambda: GeoIndex(client).put(records), len(places)),
                cost(lambda: client.geoadd("geo", places.ravel().tolist()), len(places)),
            ),
            f"{LIST_LENGTH} recommendations": (
                each(lambda person: Recommendations(client, 1).replace([(person, listed)])),
                each(lambda person: client.zadd(f"rec:{person}", scores)),
            ),
            f"filter of {SEEN:,} seen": (
                each(lambda person: SeenFilter(client, person).replace(seen)),
                each(lambda person: client.set(f"seen:{person}", bits)),
            ),
            f"vector of {FEATURES}": (
                cost(lambda: VectorTable(client, FEATURES).write(people, vectors)),
                each(lambda person: client.set(f"vector:{person}", json.dumps(vectors[person % SAMPLE].tolist()))),
            ),
            f"{CONTACTS} contacts": (contact_sets, contact_sets),
            "deck": (each(deal), 0.0),
        }
    for structure, (ours, theirs) in costs.items():
        yield Figure(f"Redis memory per person, {structure}", "B", ours, theirs)
    ours, theirs = map(sum, zip(*costs.values(), strict=True))
    yield Figure.cost("Redis memory per person, in all", "B", ours, theirs, times=4)
