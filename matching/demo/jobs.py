"""Registered only under `serve --demo`."""

from datetime import timedelta
from typing import Any

from cmb import environment
from cmb.queue.jobs import job, periodic
from matching.decisions.models import Verdict
from matching.demo import acting
from matching.feed.reactions import decided

if environment.flag("CMB_DEMO"):
    periodic("demo.reply", every=timedelta(seconds=2), queue="demo")(acting.reply)

    @job("demo.like_back", queue="demo")
    def like_back(pair: str) -> None:
        acting.like_back(*map(int, pair.split(":")))

    def on_decision(viewer: int, candidate: int, verdict: Verdict, **_: Any) -> None:
        if verdict == Verdict.LIKE:
            like_back.enqueue(f"{viewer}:{candidate}", delay=timedelta(seconds=1))

    decided.connect(on_decision)
