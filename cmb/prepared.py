"""Prepared statements through `psycopg.pq`. A cursor, and above all a pipeline, takes longer than most queries do."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import psycopg
from psycopg import generators
from psycopg.abc import PQGen
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

type Call = tuple[bytes, Sequence[Any]]  # SQL with $1, $2 and so on, and their values.


class Result(NamedTuple):
    rows: list[tuple[Any, ...]]
    row_count: int  # Written, or else read.


class Session:
    """One connection's statements. They are prepared by name, unless a pooler may hand each to another server."""

    def __init__(self, connection: psycopg.Connection[Any], *, is_pooled: bool) -> None:
        connection.prepare_threshold = None  # If psycopg had prepared any, it would drop ours too at each rollback.
        self._connection, self._libpq, self._is_pooled = connection, connection.pgconn, is_pooled
        self._names: dict[tuple[bytes, tuple[int, ...] | None], bytes] = {}
        self._adapters = Transformer(connection)

    def run(self, *calls: Call) -> Result:
        """Send them in one round trip, and return the last one's result.

        They are one transaction, or part of the present one. Each sees what was committed before it began.
        """
        connection, libpq, adapters = self._connection, self._libpq, self._adapters
        if not connection.autocommit and libpq.transaction_status == TransactionStatus.IDLE:
            calls = ((b"BEGIN", ()), *calls)
        bound = [self._bind(*call) for call in calls]
        if len(bound) == 1 and connection.autocommit:
            # One blocking call gives up the interpreter once. Waiting in steps wakes the other threads at each.
            results = [(libpq.exec_params if self._is_pooled else libpq.exec_prepared)(*bound[0])]
        else:
            try:
                results = connection.wait(self._pipeline(bound))
            finally:
                if not connection.closed and libpq.pipeline_status:
                    connection.close()  # Its next user must not read these results.
        for result in results:
            _check(result)
        last = results[-1]
        adapters.set_pgresult(last)
        return Result(adapters.load_rows(0, last.ntuples, tuple), last.command_tuples or 0)

    def _bind(self, sql: bytes, values: Sequence[Any]) -> tuple[Any, ...]:
        adapters = self._adapters
        dumped, types = adapters.dump_sequence(values, [PyFormat.AUTO] * len(values)), adapters.types
        if self._is_pooled:
            return sql, dumped, types, adapters.formats, Format.BINARY
        if (name := self._names.get((sql, types))) is None:
            name = b"cmb_%d" % len(self._names)
            _check(self._libpq.prepare(name, sql, types))
            self._names[sql, types] = name
        return name, dumped, adapters.formats, Format.BINARY

    def _pipeline(self, bound: list[tuple[Any, ...]]) -> PQGen[list[PGresult]]:
        libpq = self._libpq
        send = libpq.send_query_params if self._is_pooled else libpq.send_query_prepared
        libpq.enter_pipeline_mode()
        for arguments in bound:
            send(*arguments)
        libpq.pipeline_sync()
        results: list[PGresult] = yield from generators.execute(libpq)
        while not results or results[-1].status != ExecStatus.PIPELINE_SYNC:
            if libpq.status == ConnStatus.BAD:
                raise psycopg.OperationalError(libpq.get_error_message())
            results += yield from generators.fetch_many(libpq)
        libpq.exit_pipeline_mode()
        return results[:-1]


def _check(result: PGresult) -> None:
    if result.status == ExecStatus.FATAL_ERROR:
        error = error_from_result(result)
        # Without a code it comes from libpq itself, which has lost the connection.
        raise error if error.sqlstate else psycopg.OperationalError(str(error))
