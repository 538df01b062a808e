"""Keeps a record of recent loads for the admin."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.batch.models import Load
from cmb.batch.outcomes import heartbeat, last_of_each_command
from cmb.batch.problems import BadFile

LOADS_KEPT = 200
PROBLEMS_KEPT = 20


@contextmanager
def record_load(command: str, source: str) -> Iterator[Load]:
    """Record the block as one load. Call `note_outcome` inside it, while the batch is open."""
    source = source.encode(errors="replace").decode()[-255:]
    # A killed load cannot say so itself. If it is in fact still running, it overwrites this when it ends.
    Load.objects.filter(command=command, source=source, status=Load.Status.RUNNING).update(
        status=Load.Status.INTERRUPTED
    )
    load = Load.objects.create(command=command, source=source)
    Load.objects.filter(pk__lte=load.pk - LOADS_KEPT).exclude(pk__in=last_of_each_command()).delete()
    try:
        with heartbeat(load):
            yield load
        if load.status == Load.Status.RUNNING:
            load.status = Load.Status.DONE
    except Exception as error:
        load.status = Load.Status.FAILED
        # Other messages may quote a row, or a header that is really a row.
        load.error = str(error).partition(' The file has "')[0] if isinstance(error, BadFile) else type(error).__name__
        raise
    except KeyboardInterrupt:
        load.status = Load.Status.INTERRUPTED
        raise
    finally:
        load.finished_at = timezone.now()
        load.save()


def note_outcome(load: Load, batch: Batch) -> None:
    load.rows, load.rejected, load.counts = batch.total, batch.rejected, dict(batch.counts)
    load.problems = [str(replace(problem, value=None)) for problem in batch.problems(PROBLEMS_KEPT)]
