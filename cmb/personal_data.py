"""Each app registers, in its `jobs.py`, how to export and erase what it holds about one member."""

from collections.abc import Callable
from typing import Any

# Each takes a profile's id.
Exporter = Callable[[int], Any]
Eraser = Callable[[int], None]

exporters: dict[str, Exporter] = {}
erasers: dict[str, Eraser] = {}


def exporter(section: str) -> Callable[[Exporter], Exporter]:
    """Register a function that returns one section of a member's export, as plain values."""
    return lambda function: exporters.setdefault(section, function)


def eraser(name: str) -> Callable[[Eraser], Eraser]:
    """Register a step of erasure. Steps run outside a transaction, and all again until none fails."""
    return lambda function: erasers.setdefault(name, function)
