"""Registered only under `serve --demo`."""

from datetime import timedelta

from django.conf import settings

from cmb.queue.jobs import job, periodic
from matching.demo import bots

if settings.DEMO:
    periodic("demo.reply", every=timedelta(seconds=2), queue="demo")(bots.reply)

    @job("demo.like_back", queue="demo")
    def like_back(pair: str) -> None:
        bots.like_back(*map(int, pair.split(":")))
