"""Signs a request in by its bearer token, in one statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, cast

from django.db import transaction
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request

from cmb import events
from cmb.sql import Statement, timestamp
from matching.people.activity import LAST_HERE_SQL, RECENT
from matching.people.events import (
    Returned,
)
from matching.people.tokens import SIGNED_IN_SQL, Claim, read_claim

# A token that is yet to be checked, or the key of a member whom the code vouches for.
type Caller = Claim | int

ACTIVITY_RESOLUTION = timedelta(minutes=15)
# Short of RECENT, so that a visit at the very moment of being demoted counts as a return.
RETURN_AFTER = RECENT - timedelta(hours=1)

_sign_in = Statement(f"SELECT t.id, t.last_used > :recently FROM {SIGNED_IN_SQL}")
_mark_active = Statement("UPDATE people_profile SET last_active = :now WHERE id = :viewer")
_mark_still_active = Statement(
    f"UPDATE people_profile AS c SET last_active = :now WHERE id = :viewer AND {LAST_HERE_SQL} > :since RETURNING id"
)
_mark_used = Statement("UPDATE people_token SET last_used = :now WHERE id = :token")


@dataclass(frozen=True, slots=True)
class Member:
    """`request.user` in the API. `pk` is the profile's."""

    pk: int
    token_id: int
    is_authenticated = True
    is_staff = False


def member_id(request: Request) -> int:
    return cast(Member, request.user).pk


def rejected() -> AuthenticationFailed:
    return AuthenticationFailed("This token is not valid. Sign in again.")


def claim_of(request: Request) -> Claim:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer":
        raise NotAuthenticated("Send the header `Authorization: Bearer TOKEN`.")
    if claim := read_claim(token.strip()):
        return claim
    raise rejected()


def sign_in(claim: Claim) -> Member:
    now = datetime.now(UTC)
    recently = timestamp(now - ACTIVITY_RESOLUTION)
    for token_id, active_recently in _sign_in.rows(viewer=claim.viewer, digest=claim.digest, recently=recently):
        if not active_recently:
            _note_visit(claim.viewer, now)
            _mark_used.rows(token=token_id, now=timestamp(now))
        return Member(claim.viewer, token_id)
    raise rejected()


def _note_visit(viewer: int, now: datetime) -> None:
    if not _mark_still_active.rows(viewer=viewer, now=timestamp(now), since=timestamp(now - RETURN_AFTER)):
        with transaction.atomic():
            _mark_active.rows(viewer=viewer, now=timestamp(now))
            events.publish(Returned(viewer))


class CallerSQL(NamedTuple):
    source: str  # For FROM. It gives the member as `v`, or no row.
    is_noted: str  # Whether this visit is already recorded.


def caller_sql(*, by_token: bool) -> CallerSQL:
    """For a statement that signs in as well. It takes `caller_parameters`, and `confirm_caller` follows it."""
    if by_token:
        return CallerSQL(SIGNED_IN_SQL, "t.last_used > :recently")
    return CallerSQL("(SELECT CAST(:viewer AS integer) AS id) given JOIN people_profile v ON v.id = given.id", "true")


def caller_parameters(caller: Caller) -> dict[str, Any]:
    if not isinstance(caller, Claim):
        return {"viewer": caller}
    recently = timestamp(datetime.now(UTC) - ACTIVITY_RESOLUTION)
    return {"viewer": caller.viewer, "digest": caller.digest, "recently": recently}


def confirm_caller(caller: Caller, rows: Sequence[Sequence[Any]]) -> None:
    """Takes the rows of `CallerSQL.source`, which begin with the member's id and `is_noted`."""
    if isinstance(caller, Claim) and not (rows and rows[0][1]):
        sign_in(caller)  # It refuses the token, or notes the visit.
        if not rows:
            raise rejected()


def confirmed_id(caller: Caller) -> int:
    return sign_in(caller).pk if isinstance(caller, Claim) else caller


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Member, None]:
        return sign_in(claim_of(request)), None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
