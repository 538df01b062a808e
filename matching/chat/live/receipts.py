"""How far each member's app says that it has read its stream.

Being sent is not enough: a phone that has gone to sleep leaves its socket open, and must still get pushes.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress

from redis import RedisError

from cmb.redis.client import get_client
from cmb.sql import Statement
from matching.chat import kinds
from matching.chat.models import Notification

# Each has the name of the kind of change that is written with it, and that change's `match` as its key.
STREAMED = (kinds.MATCH, kinds.MESSAGE, kinds.LIKE)
KEPT_SECONDS = 300

_newest_changes = Statement(
    "SELECT n.id, (SELECT number FROM chat_change WHERE owner_id = n.owner_id AND kind || match = n.kind || n.key"
    " ORDER BY number DESC LIMIT 1) FROM chat_notification n WHERE n.id IN INTEGERS(:ids)"
)


def _key(member: int) -> str:
    return f"live:read:{member}"


def store(numbers: Mapping[int, int]) -> None:
    with suppress(RedisError):
        pipeline = get_client().pipeline(transaction=False)
        for member, number in numbers.items():
            pipeline.set(_key(member), number, ex=KEPT_SECONDS)
        pipeline.execute()


def already_read(notification_ids: Collection[int]) -> set[int]:
    """Those of the notifications whose news an app has just acknowledged on its stream, and so need no push."""
    owners = dict(Notification.objects.filter(pk__in=notification_ids, kind__in=STREAMED).values_list("pk", "owner"))
    try:
        numbers = get_client().mget([_key(owner) for owner in owners.values()]) if owners else []
    except RedisError:
        return set()
    read_up_to = {pk: int(number) for pk, number in zip(owners, numbers, strict=True) if number}
    newest = _newest_changes.rows(ids=list(read_up_to)) if read_up_to else []
    return {pk for pk, number in newest if number and number <= read_up_to[pk]}
