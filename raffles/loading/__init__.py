"""Entries from a file, for members and for guests, who have no account."""

from raffles.loading.checking import COLUMNS, validate
from raffles.loading.writing import write

__all__ = ["COLUMNS", "validate", "write"]
