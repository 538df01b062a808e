from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from django.conf import settings
from django.db import connection
from numpy.lib.recfunctions import require_fields
from numpy.typing import NDArray

from benchmarks.feed.city import analyse, invent, pk_of, store_people, traits_of
from benchmarks.figures import Figure
from benchmarks.load import Visitor, drive, request
from benchmarks.scale.world import _places
from benchmarks.servers import progress, web_server
from cmb.durability import repair
from cmb.queue.worker import run_until_empty
from cmb.redis.client import get_bulk_client
from matching.contacts.sets import ContactSets
from matching.feed import blend
from matching.people import grid, indexing, tokens
from matching.people.geo import LATELY, RECORD, GeoIndex, Records
from matching.people.preferences import suit_each_other

MOST_PERCENT = 40
# Short lists, to load quickly. The sets' shares are also given alone, and their length does not change those.
CONTACTS, BOOK = 10, 30
LIST_LENGTH = 100
NEAREST_IN_SQL = 150  # More than a deal asks about.
COMMANDS = {"all commands": (), "geo searches": ("geosearch", "mget"), "intersections": ("sintercard",)}


def one_city(size: int) -> grid.Floats:
    return np.random.default_rng(3).normal([40.73, -73.95], 0.06, (size, 2))


def many_cities(size: int, cities: Path | None) -> grid.Floats:
    return _places(np.random.default_rng(9), size, cities)


def measure(scene: str, places: grid.Floats, visits: int, primaries: Sequence[Any]) -> Iterator[Figure]:
    def share(what: str, amounts: Sequence[int] | NDArray[np.int64]) -> Figure:
        percent = 100 * max(amounts) / sum(amounts)
        return Figure.at_most(f"{scene}, largest share of {what}", "%", percent, MOST_PERCENT, 100 / len(amounts))

    def memory() -> NDArray[np.int64]:
        found = [one.info("memory") for one in primaries]
        return np.array([info["used_memory"] - info["mem_clients_normal"] for info in found])

    def growth(load: Callable[[], object]) -> NDArray[np.int64]:
        before = memory()
        load()
        return memory() - before

    _empty()
    empty, random, size = memory(), np.random.default_rng(4), len(places)
    progress(f"{scene}: filling Redis")
    columns = invent(random, places)
    everyone = require_fields(traits_of(columns), RECORD)
    everyone["last_here"], everyone["prominent"] = LATELY, True
    active = everyone[columns["status"] == "active"]
    yield share("the geo index's memory", growth(lambda: _store_places(active)))
    if GeoIndex(get_bulk_client()).count() != len(active):
        raise RuntimeError("The geo index does not hold each active person once")
    known = np.sort(random.integers(BOOK, size=(size + 1, CONTACTS), dtype=np.uint8))
    book = np.sort(random.integers(-(2**63), 2**63 - 1, BOOK))
    yield share("the contact sets' memory", growth(lambda: _store_contacts(book, known)))

    visitors = random.choice(active["id"], visits, replace=False).tolist()
    lists = [(pk, ((pk + np.arange(LIST_LENGTH)) % size + 1).tolist()) for pk in visitors[::2]]
    needed = {*visitors, *(one for _, listed in lists for one in listed)}
    needed.update(one for pk in visitors for one in islice(_suitable(everyone[pk - 1]), NEAREST_IN_SQL))
    progress(f"Storing in SQL the {len(needed):,} people whom the visitors can reach")
    rows = np.array(sorted(needed)) - 1
    store_people({name: column[rows] for name, column in columns.items()})
    analyse()
    blend.replace_lists(blend.open_model("outside").pk, lists)
    with web_server(workers=1) as url:
        for one in primaries:
            one.config_resetstat()
        for first in range(0, visits, 10):
            ten = visitors[first : first + 10]
            drive(url, [_visit(pk, tokens.issue(pk), known, edits=pk == ten[0]) for pk in ten])
        run_until_empty(["feed"])
    stats = [one.info("commandstats") for one in primaries]
    for what, names in COMMANDS.items():
        yield share(what, [_calls(one, names) for one in stats])
    yield share("all memory", memory() - empty)


def _empty() -> None:
    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE people_profile CASCADE")
    get_bulk_client().flushall()
    repair.rebuild_indexes(report=lambda _: None)


def _store_places(people: Records) -> None:
    for first in range(0, len(people), indexing.BATCH):
        GeoIndex(get_bulk_client()).put(people[first : first + indexing.BATCH])


def _suitable(me: np.void) -> Iterator[int]:
    """In the order of a deal."""
    area = (int(me[name]) for name in ("cell", "max_distance_km", "seeks"))
    for people, gaps in GeoIndex(get_bulk_client()).nearest(*area, shuffle=int(me["id"])):
        yield from people["id"][suit_each_other(me, people, gaps)].tolist()


def _store_contacts(book: NDArray[np.int64], known: NDArray[np.uint8]) -> None:
    sets = ContactSets(get_bulk_client())
    for first in range(1, len(known), 1000):
        sets.replace(enumerate(book[known[first : first + 1000]].tolist(), first))


def _calls(stats: dict[str, dict[str, int]], names: Sequence[str]) -> int:
    """Those made by scripts count too. Without names, of every command."""
    return sum(one["calls"] for name, one in stats.items() if not names or name.removeprefix("cmdstat_") in names)


def _visit(pk: int, token: str, known: NDArray[np.uint8], *, edits: bool) -> Visitor:
    """Read the feed, decide on three, report the rest seen, perhaps change a preference, and read the feed again."""
    feed = request("/api/v1/feed/?limit=20", token)
    cards = msgspec.json.decode((yield feed))["results"]
    for card in cards:
        shared = len(np.intersect1d(known[pk], known[pk_of(card)]))
        if card["mutual_friends"] != (shared if shared >= settings.MUTUAL_FRIENDS_FROM else 0):
            raise RuntimeError(f"Member {pk} was given a wrong count of mutual friends")
    for card, decision in zip(cards, ("like", "pass", "pass"), strict=False):
        yield request("/api/v1/decisions/", token, {"profile": card["id"], "decision": decision})
    if cards[3:]:
        yield request("/api/v1/seen/", token, {"profiles": [card["id"] for card in cards[3:]]})
    if edits:
        yield request("/api/v1/me/", token, {"max_distance_km": 30}).replace(b"POST", b"PATCH", 1)
    yield feed
