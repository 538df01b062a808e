"""Registered only under `serve --demo`."""

from datetime import timedelta

from django.conf import settings

from cmb.events import Delivery, subscriber
from matching.decisions.events import Liked
from matching.demo import jobs

if settings.DEMO:

    @subscriber("demo.like_back", Liked, delivery=Delivery.BEST_EFFORT)
    def like_back(like: Liked) -> None:
        jobs.like_back.enqueue(f"{like.liker}:{like.liked}", delay=timedelta(seconds=1))
