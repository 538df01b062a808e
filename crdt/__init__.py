"""A last-writer-wins element set, replicated over clusters of Redis. See README.md beside this file."""

from crdt.config import Config
from crdt.errors import CrdtError, InvalidConfig, InvalidInput, Unavailable
from crdt.records import Cursor, Record
from crdt.settings import get_store
from crdt.store import Store

__all__ = [
    "Config",
    "CrdtError",
    "Cursor",
    "InvalidConfig",
    "InvalidInput",
    "Record",
    "Store",
    "Unavailable",
    "get_store",
]
