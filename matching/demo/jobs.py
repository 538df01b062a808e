"""Registered only under `serve --demo`."""

from datetime import timedelta

from cmb.config import environment
from cmb.queue.jobs import job, periodic
from matching.demo import bots

if environment.flag("CMB_DEMO"):
    periodic("demo.reply", every=timedelta(seconds=2), queue="demo")(bots.reply)

    @job("demo.like_back", queue="demo")
    def like_back(pair: str) -> None:
        bots.like_back(*map(int, pair.split(":")))
