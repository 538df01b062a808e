"""People who have been away too long are in nobody's feed. They stay in likes and matches."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matching.feed.models import DORMANT_AFTER_DAYS
from matching.people.activity import LAST_HERE_SQL
from matching.people.preferences import day_number

DORMANT_DAYS_SQL = f"SELECT COALESCE(MAX(dormant_after_days), {DORMANT_AFTER_DAYS}) AS days FROM feed_feedsettings"
# Of the candidate `c`, at the `timestamp` `:now`.
AWAKE_SQL = f"{LAST_HERE_SQL} > (SELECT DAYS_BEFORE(:now, days) FROM ({DORMANT_DAYS_SQL}) setting)"


def may_be_awake(records: Any, dormant_after_days: int) -> NDArray[np.bool_]:
    """For the geo index's records, which know only the day. SQL has the last word."""
    return np.asarray(records["last_here"] >= day_number(datetime.now(UTC) - timedelta(days=dormant_after_days)))
