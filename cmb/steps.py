"""Several writes in one round trip."""

from typing import Any, NamedTuple

from django.db import connection, transaction

from cmb.sql import Statement


class Step(NamedTuple):
    """A write that returns a column `id`. Later steps may select the rows that it returned from `name`."""

    name: str
    write: str
    # A query for the same rows, if a later step needs them: SQLite cannot select from a write.
    written: str = ""


class Steps:
    """One statement on PostgreSQL, where steps see each other's work only by name. SQLite runs them one by one.

    Later steps must write nothing if the first wrote nothing.
    """

    def __init__(self, *steps: Step) -> None:
        writes = ", ".join(f"{step.name} AS ({step.write})" for step in steps)
        # These subqueries are what makes the writes, and so their locks, come in order.
        results = ", ".join(f"(SELECT MAX(id) FROM {step.name})" for step in steps)
        self._together = Statement(f"WITH {writes} SELECT {results}")
        reads = ", ".join(f"{step.name} AS ({step.written})" for step in steps if step.written)
        self._apart = [Statement(f"WITH {reads} {step.write}") for step in steps]
        self._names = [step.name for step in steps]

    def run(self, **parameters: Any) -> dict[str, int | None]:
        """Each step's highest id, or None if it wrote nothing. Call it inside a transaction."""
        if connection.vendor == "postgresql":
            return dict(zip(self._names, self._together.rows(**parameters)[0], strict=True))
        ids: dict[str, int | None] = dict.fromkeys(self._names)
        for name, step in zip(self._names, self._apart, strict=True):
            ids[name] = max((row[0] for row in step.rows(**parameters)), default=None)
            if ids[self._names[0]] is None:
                break
        return ids

    def run_locking(self, one: int, other: int, **parameters: Any) -> dict[str, int | None]:
        """`lock_pair` and then `run` as one transaction, as `Statement.rows_locking` does."""
        if connection.vendor == "postgresql":
            return dict(zip(self._names, self._together.rows_locking(one, other, **parameters)[0], strict=True))
        with transaction.atomic():
            return self.run(**parameters)
