"""A lock, reads and writes in one round trip."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from django.db import connections, transaction

from cmb.sql import Lock, Statement

Results = dict[str, Sequence[Sequence[Any]]]

_decode = msgspec.json.Decoder().decode


class Step(NamedTuple):
    """A query, or a write with RETURNING. Later steps may select its rows from `name`."""

    name: str
    sql: str
    columns: str = "id"  # Their names, joined by spaces.
    is_returned: bool = True  # False for a query that only later steps need.


class Steps:
    """One statement on PostgreSQL, where steps see each other's work only by name. SQLite runs them one by one.

    Later steps must write nothing if the first has no rows. Rows travel as JSON, so a moment comes back as ISO text.
    """

    def __init__(self, *steps: Step, lock: Lock | None) -> None:
        self._lock = lock
        self._returned = [step.name for step in steps if step.is_returned]
        named = ", ".join(f"{step.name}({_listed(step)}) AS MATERIALIZED ({step.sql})" for step in steps)
        # These subqueries are what makes the writes, and so their locks, come in order.
        results = [
            f"(SELECT json_agg(json_build_array({_listed(step)})) FROM {step.name})"
            for step in steps
            if step.is_returned
        ]
        self._together = Statement(f"WITH {named} SELECT json_build_array({', '.join(results)})::text")
        self._apart = {step.name: Statement(_alone(step, steps[:at])) for at, step in enumerate(steps)}

    def run(self, **parameters: Any) -> Results:
        """Take the lock and run the steps, as one transaction or within the present one. Returns each step's rows."""
        if connections["default"].vendor == "postgresql":
            ((encoded,),) = self._together.rows_locking(self._lock, **parameters)
            return {name: rows or () for name, rows in zip(self._returned, _decode(encoded), strict=True)}
        results: Results = dict.fromkeys(self._apart, ())
        with transaction.atomic(savepoint=False):
            for name, statement in self._apart.items():
                rows = results[name] = [[_plain(value) for value in row] for row in statement.rows(**parameters)]
                parameters[f"rows_of_{name}"] = msgspec.json.encode(rows).decode()
                if not any(results.values()):
                    break
        return results


def _listed(step: Step) -> str:
    return ", ".join(step.columns.split())


def _alone(step: Step, earlier: Sequence[Step]) -> str:
    """SQLite cannot select from a write, so the rows of earlier steps are handed back to it."""
    tables = []
    for one in earlier:
        if re.search(rf"\b{one.name}\b", step.sql):
            values = ", ".join(f"value ->> {at}" for at in range(len(one.columns.split())))
            tables.append(f"{one.name}({_listed(one)}) AS (SELECT {values} FROM json_each(:rows_of_{one.name}))")
    return f"WITH {', '.join(tables)} {step.sql}" if tables else step.sql


def _plain(value: Any) -> Any:
    return value if isinstance(value, int | float | None) else str(value)
