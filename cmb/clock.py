"""The wall clock as a whole number, for versions and cursors that must keep rising after a restored backup."""

import time


def microseconds() -> int:
    """Since 1970."""
    return time.time_ns() // 1000
