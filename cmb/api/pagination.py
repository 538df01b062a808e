"""Lists are {"results": [...], "next": URL or null}, paged by a cursor so that depth costs nothing."""

from typing import Any

from django.core import signing
from django.db.models import Q
from drf_spectacular.utils import OpenApiParameter
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from cmb.errors import DomainError

DEFAULT_LIMIT = 20
LARGEST_LIMIT = 100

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


class NewestFirst(BasePagination):
    """Orders by the view's `ordered_by` (a moment; `created_at` by default), then by primary key."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        field = getattr(view, "ordered_by", "created_at")
        limit = read_limit(request)
        signer = signing.Signer(salt=request.path)
        if cursor := request.query_params.get("cursor"):
            try:
                moment, key = signer.unsign_object(cursor)
            except signing.BadSignature:
                raise bad_cursor() from None
            queryset = queryset.filter(Q(**{f"{field}__lt": moment}) | Q(pk__lt=key), **{f"{field}__lte": moment})
        rows = list(queryset.order_by(f"-{field}", "-pk")[: limit + 1])
        self.next = None
        if len(rows) > limit:
            last = rows[limit - 1]
            cursor = signer.sign_object([getattr(last, field).isoformat(), last.pk])
            self.next = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return rows[:limit]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {"type": "object", "required": ["results", "next"], "properties": {"results": schema, "next": link}}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        return PAGE_PARAMETERS
