"""API tokens: random, stored as hashes, and naming their owner so that the feed can read Redis before SQL."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from cmb import events
from cmb.sql import Statement
from matching.people.events import SignedOut
from matching.people.models import Token

_FORM = re.compile(r"[0-9a-f]{56}")

# Joins a valid `:digest` for the claimed `:viewer` to that member, as `v`.
SIGNED_IN_SQL = (
    "people_token t JOIN people_profile v ON v.id = t.profile_id AND t.digest = :digest"
    " AND v.id = :viewer AND v.status IN ('active', 'paused')"
)
_still_valid = Statement(
    "SELECT id FROM people_token WHERE id IN INTEGERS(:tokens)"
    " AND (SELECT status FROM people_profile WHERE id = profile_id) IN ('active', 'paused')"
)


class Claim(NamedTuple):
    """Who a token says it belongs to. It proves nothing until SQL has confirmed the digest."""

    viewer: int
    digest: str


def issue(profile_id: int, device: str = "") -> str:
    secret = secrets.token_hex(24)
    token = f"{secret}{profile_id ^ int(secret[:8], 16):08x}"
    Token.objects.create(profile_id=profile_id, digest=_digest(token), device=device)
    return token


@transaction.atomic
def revoke(tokens: QuerySet[Token]) -> bool:
    """Sign these devices out, and say whether there were any."""
    owners = dict(tokens.values_list("pk", "profile"))
    Token.objects.filter(pk__in=owners).delete()
    events.publish_many(map(SignedOut, set(owners.values())))
    return bool(owners)


def still_valid(token_ids: Sequence[int]) -> set[int]:
    return {token for (token,) in _still_valid.rows(tokens=token_ids)}


def read_claim(token: str) -> Claim | None:
    if not _FORM.fullmatch(token):
        return None
    return Claim(int(token[48:], 16) ^ int(token[:8], 16), _digest(token))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
