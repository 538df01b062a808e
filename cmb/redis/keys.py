"""Removing keys by pattern without blocking Redis."""

from redis import Redis


def delete_matching(client: Redis, pattern: str) -> int:
    """Delete every key that matches a glob pattern. It scans the whole keyspace: keep it out of requests."""
    deleted = 0
    found: list[bytes] = []
    for key in client.scan_iter(pattern, count=1000):
        found.append(key)
        if len(found) == 500:
            deleted += client.unlink(*found)
            found.clear()
    return deleted + (client.unlink(*found) if found else 0)
