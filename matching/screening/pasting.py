"""Whom a member has lately sent like texts.

pasted:{<author>}   a hash from a fingerprint, or `details`, to the ids of its recipients. It expires after a day.
"""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from redis import Redis

from cmb.redis.scripts import Script
from matching.screening.fingerprints import ALIKE_FROM

KEYS = "pasted:{*"
WINDOW_SECONDS = 24 * 3600

_note = Script(Path(__file__).with_suffix(".lua"))


class Earlier(NamedTuple):
    """Counts of other recipients."""

    alike: int
    with_details: int


def note(client: Redis, author: int, recipient: int, bands: Sequence[int], *, has_details: bool) -> Earlier:
    packed = struct.pack(f"{len(bands)}q", *bands)
    return Earlier(*_note(client, [_key(author)], (WINDOW_SECONDS, recipient, ALIKE_FROM, int(has_details), packed)))


def forget(client: Redis, author: int) -> None:
    client.unlink(_key(author))


def _key(author: int) -> str:
    return f"pasted:{{{author}}}"
