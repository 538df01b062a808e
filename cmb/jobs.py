from datetime import timedelta

from cmb import mending, outbox
from cmb.queue.jobs import periodic


@periodic("outbox.sweep", every=timedelta(seconds=1), queue="system")
def sweep_outbox() -> None:
    outbox.sweep()


@periodic("redis.mend", every=timedelta(seconds=1), queue="system")
def mend_redis() -> None:
    mending.mend()
