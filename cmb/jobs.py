from datetime import timedelta

from cmb import throttling
from cmb.durability import outbox, repair
from cmb.queue.jobs import periodic


@periodic("outbox.sweep", every=timedelta(seconds=1), queue="system")
def sweep_outbox() -> None:
    outbox.sweep()


@periodic("redis.repair", every=timedelta(seconds=1), queue="system")
def repair_redis() -> None:
    repair.rebuild_indexes()


@periodic("throttles.drop_ended", every=timedelta(hours=1))
def drop_ended_windows() -> None:
    throttling.drop_ended_windows()
