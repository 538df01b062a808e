"""For a structure that is split over a Cluster: its hash tags, and commands for many slots in one round trip."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import hiredis
from redis import Redis, RedisError, ResponseError
from redis.exceptions import AskError, NoScriptError, SlotNotCoveredError, TryAgainError

from cmb.redis import connections
from cmb.redis.cluster import Cluster
from cmb.redis.scripts import Argument, Call, Script

# Their slots are evenly spaced, so primaries with equal ranges hold equal numbers of them. Stored keys depend on them.
TAGS = tuple(f"{{{tag}}}" for tag in "sg bq ps ei wk ye md ss aq tk fi hg mg ci qk dq vs hd sd rk oh us gq yf".split())  # noqa: SIM905


class Command(NamedTuple):
    key: str
    """Any of its keys, by which its primary is found. Empty if it has none."""
    words: Any
    script: Script | None = None


def command(name: str, key: str, *rest: Argument) -> Command:
    return Command(key, (name, key, *rest))


def script_call(script: Script, keys: Sequence[str], args: Sequence[Argument]) -> Command:
    return Command(keys[0] if keys else "", ("EVALSHA", script.digest, len(keys), *keys, *args), script)


def is_cluster(client: Redis) -> bool:
    return isinstance(client, Cluster)


def is_partly_down(client: Redis) -> bool:
    """Whether it is a Cluster of which some slots are served and some are not."""
    try:
        replies = scatter(client, [command("EXISTS", tag) for tag in TAGS]) if is_cluster(client) else []
    except RedisError:
        return False
    return {isinstance(reply, RedisError) for reply in replies} == {True, False}


def gather(client: Redis, commands: Sequence[Command]) -> list[Any]:
    """The replies in order. Use it for commands whose replies redis-py would not convert."""
    replies = scatter(client, commands)
    for reply in replies:
        if isinstance(reply, RedisError):
            raise reply
    return replies


def run_each(client: Redis, script: Script, calls: Iterable[Call]) -> list[Any]:
    """Run the script once per (keys, args), in one round trip."""
    return gather(client, [script_call(script, *call) for call in calls])


def scatter(client: Any, commands: Sequence[Command]) -> list[Any]:
    """As `gather`, with an error in place of each reply that failed.

    redis-py's Cluster pipeline fails whole if one primary is down, and costs several times the CPU.
    """
    replies: list[Any] = [None] * len(commands)
    by_server: dict[Redis | None, list[int]] = defaultdict(list)
    if is_cluster(client):
        for number, one in enumerate(commands):
            by_server[_primary_of(client, one.key) if one.key else None].append(number)
    elif commands:
        by_server[client] = list(range(len(commands)))
    for number in by_server.pop(None, ()):
        replies[number] = _send_alone(client, commands[number])
    servers = {server: [commands[number] for number in numbers] for server, numbers in by_server.items() if server}
    for server, answer in _exchange(servers).items():
        numbers = by_server[server]
        if isinstance(answer, RedisError):
            if server is not client:  # Failing in its own hands makes the client look for a new primary.
                with suppress(RedisError):
                    client.exists(commands[numbers[0]].key)
            answer = [answer] * len(numbers)
        for number, reply in zip(numbers, answer, strict=True):
            # These were refused before they ran. MOVED is a kind of ASK.
            refused = isinstance(reply, (NoScriptError, AskError, TryAgainError))
            replies[number] = _send_alone(client, commands[number]) if refused else reply
    return replies


def _primary_of(cluster: Any, key: str) -> Redis | None:
    try:
        primary: Redis = cluster.get_redis_connection(cluster.get_node_from_key(key))
    except SlotNotCoveredError:
        return None
    return primary


def _send_alone(client: Any, one: Command) -> Any:
    words = ("EVAL", one.script.source, *one.words[2:]) if one.script else one.words
    try:
        return client.execute_command(*words)
    except RedisError as error:
        return error


def _exchange(servers: dict[Redis, list[Command]]) -> dict[Redis, list[Any] | RedisError]:
    """Writes to every server before it reads from any, so that they work at the same time."""
    answers: dict[Redis, list[Any] | RedisError] = {}
    borrowed: dict[Redis, Any] = {}
    try:
        for server, commands in servers.items():
            try:
                borrowed[server] = connections.borrow(server.connection_pool)
                packed = b"".join([hiredis.pack_command(one.words) for one in commands])
                borrowed[server].send_packed_command([packed], check_health=False)
            except RedisError as error:
                answers[server] = error
        for server, connection in borrowed.items():
            if server not in answers:
                try:
                    answers[server] = [_reply(connection) for _ in servers[server]]
                except RedisError as error:
                    answers[server] = error
        return answers
    finally:
        for server, connection in borrowed.items():
            if not isinstance(answers.get(server), list):
                connection.disconnect()  # Its next user must not read these replies.
            connections.give_back(server.connection_pool, connection)


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except ResponseError as error:
        return error
