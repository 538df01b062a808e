"""Registered only under `serve --demo`."""

from datetime import timedelta

from cmb.config import environment
from cmb.events import Delivery, subscriber
from matching.decisions.events import Liked
from matching.demo import jobs

if environment.flag("CMB_DEMO"):

    @subscriber("demo.like_back", Liked, delivery=Delivery.BEST_EFFORT)
    def like_back(like: Liked) -> None:
        jobs.like_back.enqueue(f"{like.liker}:{like.liked}", delay=timedelta(seconds=1))
