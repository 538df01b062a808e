"""What screening adds to a request, and how its time grows with the text."""

import json
import time
import timeit
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from random import Random
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from benchmarks.figures import Figure
from benchmarks.safety.members import join, sentence
from benchmarks.servers import progress, web_server
from cmb.models import ThrottleWindow
from cmb.redis.client import get_client
from cmb.redis.keys import delete_matching
from matching.people import tokens
from matching.screening import contact_details, fingerprints
from matching.screening.models import Hold

# Each is repeated to fill a text. They aim at the patterns' repetitions.
FILLERS = (
    "the quick fox ",
    "a",
    "1",
    "1 ",
    "a ",
    "a.",
    "a-",
    "@",
    "snap ",
    "ig is ",
    "dot ",
    "one",
    "2001 ",
    "é",
    "好",
)


def growth() -> Iterator[Figure]:
    def seconds_a_letter(filler: str, length: int) -> float:
        text = (filler * length)[:length]
        return min(timeit.repeat(partial(_read, text), timer=time.thread_time, number=1, repeat=5)) / length

    times = [(seconds_a_letter(filler, 32_000), seconds_a_letter(filler, 2000)) for filler in FILLERS]
    long, short = max(times, key=lambda pair: pair[0] / pair[1])
    yield Figure.within("Time a character at 32,000 beside 2,000, worst text", "ns", 1e9 * long, 1e9 * short, times=2)
    yield Figure("The slowest text at a message's limit of 4,000", "ms", 4e6 * max(pair[1] for pair in times))


def _read(text: str) -> None:
    contact_details.find(text)
    fingerprints.of(text)


def requests(checks_off: Mapping[str, str], *, quick: bool) -> Iterator[Figure]:
    progress("timing likes and messages")
    random = Random(1)
    times: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    with (
        web_server(workers=1) as screened,
        web_server(checks_off, workers=1) as unscreened,
        closing(HTTPConnection(urlsplit(screened).netloc)) as ours,
        closing(HTTPConnection(urlsplit(unscreened).netloc)) as baseline,
    ):
        senders = [_member(), _member()]
        for turn in range(40 if quick else 240):  # Two likes a turn stay under the ceiling.
            delete_matching(get_client(), "throttle:*")
            ThrottleWindow.objects.all().delete()  # The limit on messages is counted in SQL.
            for side in (turn % 2, 1 - turn % 2):
                for name, taken in _turn((ours, baseline)[side], senders[side], random).items():
                    times[name][side].append(taken)
    if Hold.objects.exists():
        raise RuntimeError("An ordinary text was held")
    for name, (with_checks, without) in times.items():
        yield Figure.within(name, "ms", 1000 * median(with_checks), 1000 * median(without), times=1.1).unjudged_if(
            quick
        )


def _member() -> tuple[str, str]:
    profile = join(-10, days_ago=30)
    return profile.public_id, tokens.issue(profile.pk)


def _turn(http: HTTPConnection, sender: tuple[str, str], random: Random) -> dict[str, float]:
    times = {}

    def post(name: str, who: tuple[str, str], path: str, **body: str) -> Any:
        headers = {"Authorization": f"Bearer {who[1]}", "Content-Type": "application/json"}
        started = time.perf_counter()
        http.request("POST", f"/api/v1/{path}", json.dumps(body), headers)
        response = http.getresponse()
        reply = response.read()
        times[name] = time.perf_counter() - started
        if response.status >= 300:
            raise RuntimeError(f"{path} failed: {response.status} {reply[:300]!r}")
        return json.loads(reply)

    one, other = _member(), _member()
    post("", other, "decisions/", profile=one[0], decision="pass")  # Warms the connection.
    post("A like", sender, "decisions/", profile=one[0], decision="like")
    post("A like with a note", sender, "decisions/", profile=other[0], decision="like", note=sentence(random))
    path = f"matches/{post('', one, 'decisions/', profile=sender[0], decision='like')['match']['id']}/messages/"
    post("An opener", sender, path, text=sentence(random), client_id="1")
    post("", one, path, text="Hello", client_id="1")
    post("A message in a conversation", sender, path, text=sentence(random), client_id="2")
    del times[""]
    return times
