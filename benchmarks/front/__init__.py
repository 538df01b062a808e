"""What the ASGI front costs: feeds through it, beside the same handler on granian's own WSGI threads."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from statistics import median

import httpx

from benchmarks import load
from benchmarks.figures import Figure
from benchmarks.servers import free_port, product, running, wait_until, web_server

WORKERS = 2


def run(options: Namespace) -> Iterator[Figure]:
    rounds, seconds = (3, 1) if options.quick else (15, 2)
    with product():
        from benchmarks.faults.trial import invent_town  # It uses models.

        members, port = invent_town(), free_port()
        command = [sys.executable, "-m", "granian", "--interface", "wsgi", "--port", str(port), "--no-ws"]
        command += ["--workers", str(WORKERS), "--blocking-threads", "4", "--backpressure", "1024"]
        with running([*command, "cmb.wsgi:application"]), web_server(workers=WORKERS) as front:
            urls = front, f"http://127.0.0.1:{port}"
            wait_until(lambda: httpx.get(f"{urls[1]}/healthz").is_success, "the WSGI server")
            requests = [load.request("/api/v1/feed/?limit=20", member.token) for member in members]
            for url in urls:
                page = httpx.get(
                    f"{url}/api/v1/feed/?limit=20", headers={"Authorization": f"Bearer {members[0].token}"}
                )
                if len(members[0].suitable & {card["id"] for card in page.json()["results"]}) != 20:
                    raise RuntimeError("A feed is wrong")
                load.hammer(url, requests, 3)  # Deals the decks.
            rates = [[load.hammer(url, requests, seconds) for url in urls] for _ in range(rounds)]
    ours, baseline = (median(column) for column in zip(*rates, strict=True))
    if options.quick:
        yield Figure("feeds through the front", "requests/s", ours, baseline)
    else:
        yield Figure.rate("feeds through the front", "requests/s", ours, baseline, times=0.95)
