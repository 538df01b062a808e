from datetime import timedelta

from django.utils import timezone

from cmb.batch.batch import Batch
from cmb.batch.engine import literal
from cmb.batch.problems import Advice

CLOCK_SKEW = timedelta(minutes=5)


def reject_future(batch: Batch, column: str) -> None:
    cause = f"is in the future (if the times are local, {Advice.TIMEZONE})"
    batch.reject(f'"{column}" > $latest', column, cause, latest=timezone.now() + CLOCK_SKEW)


def or_yesterday(column: str) -> str:
    """SQL for a time that may be missing. Yesterday keeps history out of today's allowances and charts."""
    return f"coalesce({column}, TIMESTAMPTZ {literal((timezone.now() - timedelta(days=1)).isoformat())})"
