"""Lists are {"results": [...], "next": URL or null}, paged by a cursor so that depth costs nothing."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.core import signing
from django.db.models import Q
from drf_spectacular.utils import OpenApiParameter
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from cmb.errors import DomainError
from cmb.sql import Statement, timestamp

DEFAULT_LIMIT = 20
LARGEST_LIMIT = 100
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)

PAGE_PARAMETERS: list[dict[str, Any]] = [
    {
        "name": "limit",
        "in": "query",
        "description": "How many to return.",
        "schema": {"type": "integer", "minimum": 1, "maximum": LARGEST_LIMIT, "default": DEFAULT_LIMIT},
    },
    {"name": "cursor", "in": "query", "description": "From the last reply's `next`.", "schema": {"type": "string"}},
]
LIMIT_PARAMETER = OpenApiParameter("limit", PAGE_PARAMETERS[0]["schema"], description=PAGE_PARAMETERS[0]["description"])


def read_limit(request: Request) -> int:
    text = request.query_params.get("limit") or str(DEFAULT_LIMIT)
    if not (len(text) <= 9 and text.isdecimal() and 1 <= int(text) <= LARGEST_LIMIT):
        raise DomainError(f"limit must be a whole number from 1 to {LARGEST_LIMIT}.", field="limit")
    return int(text)


def bad_cursor() -> DomainError:
    return DomainError("This cursor was not issued by this list.", field="cursor")


def _position(request: Request) -> tuple[datetime, int] | None:
    if not (cursor := request.query_params.get("cursor")):
        return None
    try:
        moment, key = signing.Signer(salt=request.path).unsign_object(cursor)
    except signing.BadSignature:
        raise bad_cursor() from None
    return datetime.fromisoformat(moment), key


def _link_after(request: Request, moment: datetime, key: int) -> str:
    # SQLite's driver gives moments without their zone.
    cursor = signing.Signer(salt=request.path).sign_object([moment.replace(tzinfo=UTC).isoformat(), key])
    return link_with_cursor(request, cursor)


def link_with_cursor(request: Request, cursor: str) -> str:
    """Behind TLS it is built on the public URL, since a proxy may pass on neither the scheme nor the host."""
    is_secure = settings.PUBLIC_URL.lower().startswith("https:")
    url = urljoin(settings.PUBLIC_URL, request.get_full_path()) if is_secure else request.build_absolute_uri()
    return replace_query_param(url, "cursor", cursor)


def newest_first_sql(table: str, moment: str = "created_at") -> str:
    """How the WHERE clause of a statement for `NewestFirst.paginate_statement` ends."""
    moment, key = f"{table}.{moment}", f"{table}.id"
    return f"({moment}, {key}) < (:moment, :key) ORDER BY {moment} DESC, {key} DESC LIMIT :limit"


class NewestFirst(BasePagination):
    """Orders by a moment, then by primary key."""

    next: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        """The moment is the view's `ordered_by`, or `created_at`."""
        field = getattr(view, "ordered_by", "created_at")
        limit = read_limit(request)
        if position := _position(request):
            moment, key = position
            queryset = queryset.filter(Q(**{f"{field}__lt": moment}) | Q(pk__lt=key), **{f"{field}__lte": moment})
        rows = list(queryset.order_by(f"-{field}", "-pk")[: limit + 1])
        last = rows[limit - 1] if len(rows) > limit else None
        self.next = last and _link_after(request, getattr(last, field), last.pk)
        return rows[:limit]

    def paginate_statement(self, statement: Statement, request: Request, **parameters: Any) -> list[tuple[Any, ...]]:
        """For lists that apps read so often that the ORM's time matters.

        The statement's last columns are the moment and the key. The key is left off the rows.
        """
        limit = read_limit(request)
        moment, key = _position(request) or (_END_OF_TIME, 0)
        rows = statement.rows(moment=timestamp(moment), key=key, limit=limit + 1, **parameters)
        self.next = _link_after(request, *rows[limit - 1][-2:]) if len(rows) > limit else None
        return [row[:-1] for row in rows[:limit]]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {"type": "object", "required": ["results", "next"], "properties": {"results": schema, "next": link}}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        return PAGE_PARAMETERS
