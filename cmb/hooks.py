"""The one kind of registry. Apps fill the registries from their `hooks.py` and `jobs.py`, which start-up imports."""

from collections.abc import Callable, Iterator, Mapping, ValuesView
from contextlib import contextmanager
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")


class Registry[T](Mapping[str, T]):
    """Things by name, in the order of INSTALLED_APPS."""

    def __init__(self, plural: str) -> None:
        self.plural = plural
        self._entries: dict[str, T] = {}

    def add(self, name: str, entry: T) -> T:
        if name in self._entries:
            raise ImproperlyConfigured(f"Two {self.plural} are named {name!r}. Give one of them another name.")
        self._entries[name] = entry
        return entry

    def register(self, name: str) -> Callable[[T], T]:
        """`add` as a decorator, for a registry of functions."""
        return lambda entry: self.add(name, entry)

    @contextmanager
    def isolated(self, *, empty: bool = False) -> Iterator[None]:
        """For tests: what is added inside the block is forgotten after it."""
        before, self._entries = self._entries, {} if empty else dict(self._entries)
        try:
            yield
        finally:
            self._entries = before

    def values(self) -> ValuesView[T]:
        return self._entries.values()  # Mapping's own view looks each name up again, on every event.

    def __getitem__(self, name: str) -> T:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
