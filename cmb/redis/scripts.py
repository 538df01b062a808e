"""Lua scripts, read from files and sent again whenever Redis has forgotten them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hiredis
from redis import Redis
from redis.exceptions import NoScriptError

from cmb.redis import connections

Argument = bytes | str | int | float
Call = tuple[Sequence[str], Sequence[Argument]]


class Script:
    def __init__(self, *paths: Path) -> None:
        """Several files are joined in order, so that scripts can share functions."""
        self.source = b"\n".join(path.read_bytes() for path in paths)
        self.digest = hashlib.sha1(self.source, usedforsecurity=False).hexdigest()

    def __call__(self, client: Redis, keys: Sequence[str], args: Sequence[Argument] = ()) -> Any:
        try:
            return execute(client, "EVALSHA", self.digest, len(keys), *keys, *args)
        except NoScriptError:
            return execute(client, "EVAL", self.source, len(keys), *keys, *args)


def execute(client: Any, *command: Any) -> Any:
    """For hot paths, and commands whose replies redis-py would not convert."""
    if type(client) is not Redis:
        return client.execute_command(*command)
    # Straight to a connection: the client's retry and telemetry layers cost twice what the round trip does.
    connection = connections.borrow(client.connection_pool)
    try:
        connection.send_packed_command([hiredis.pack_command(command)], check_health=False)
        return connection.read_response()
    finally:
        connections.give_back(client.connection_pool, connection)
