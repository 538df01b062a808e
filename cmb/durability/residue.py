"""Clears what the embedded servers' logs still hold of deleted data."""

import logging
import sqlite3
from contextlib import closing

from django.conf import settings
from django.db import connection
from redis import ResponseError

from cmb.redis import append_only
from cmb.redis.client import get_bulk_client

logger = logging.getLogger(__name__)

# Writers wait for as long as a checkpoint waits for readers.
CHECKPOINT_WAIT_SECONDS = 1


def empty_write_ahead_log() -> None:
    if connection.vendor != "sqlite":
        return
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=CHECKPOINT_WAIT_SECONDS)) as database:
        is_busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        logger.info("SQLite's write-ahead log is in use. It will be emptied next time.")


def rewrite_append_only_file() -> None:
    if not settings.EMBEDDED_REDIS_FOLDER:
        return
    append_only.drop_old_damaged(settings.EMBEDDED_REDIS_FOLDER)
    try:
        get_bulk_client().bgrewriteaof()
    except ResponseError as error:
        if "in progress" not in str(error):
            raise
