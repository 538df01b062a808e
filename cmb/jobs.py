from datetime import timedelta

from cmb import mending, outbox, throttling
from cmb.queue.jobs import periodic


@periodic("outbox.sweep", every=timedelta(seconds=1), queue="system")
def sweep_outbox() -> None:
    outbox.sweep()


@periodic("redis.mend", every=timedelta(seconds=1), queue="system")
def mend_redis() -> None:
    mending.mend()


@periodic("throttles.drop_ended", every=timedelta(hours=1))
def drop_ended_windows() -> None:
    throttling.drop_ended_windows()
