from datetime import timedelta

from cmb import throttling
from cmb.durability import outbox, repair, residue
from cmb.queue.jobs import periodic


@periodic("outbox.sweep", every=timedelta(seconds=1), queue="system", runs_without_queue=True)
def sweep_outbox() -> None:
    outbox.sweep()


@periodic("redis.repair", every=timedelta(seconds=1), queue="system")
def repair_redis() -> None:
    repair.rebuild_indexes()
    repair.beat()


@periodic("embedded.clear_residue", every=timedelta(hours=3))
def clear_residue() -> None:
    residue.empty_write_ahead_log()
    residue.rewrite_append_only_file()


@periodic("throttles.drop_ended", every=timedelta(hours=1))
def drop_ended_windows() -> None:
    throttling.drop_ended_windows()
