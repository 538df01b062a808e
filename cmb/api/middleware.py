"""The API is stateless, so its requests skip the middleware that pages need."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.response import SimpleTemplateResponse
from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator

from cmb.api.errors import error_body
from cmb.api.input import unknown_parameters

API_PREFIX = "/api/v1/"

# drf-spectacular loads its extensions on first use, and fails if two threads do so at once.
_reading_schema = threading.Lock()


class ApiShortcut:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        self.resolve = lru_cache(maxsize=1024)(resolve)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(API_PREFIX):
            return self.get_response(request)
        if "\0" in request.path_info:  # PostgreSQL refuses even to look for one.
            raise Http404
        if "HTTP_TRANSFER_ENCODING" in request.META and not request.META.get("CONTENT_LENGTH"):
            # Django would read such a body as empty, and a change would be acknowledged without being made.
            return JsonResponse(error_body("length_required", "Send the header Content-Length."), status=411)
        match = request.resolver_match = self.resolve(request.path_info)
        if request.META.get("QUERY_STRING") and (refusal := _refuse_unknown_parameters(request, match.func)):
            return refusal
        response: HttpResponse = match.func(request, *match.args, **match.kwargs)
        if isinstance(response, SimpleTemplateResponse):
            response.render()
        headers = response.headers
        headers["X-Content-Type-Options"] = "nosniff"
        headers.setdefault("Cache-Control", "no-store")
        if not response.streaming:
            headers["Content-Length"] = str(len(response.content))
        return response


def _refuse_unknown_parameters(request: HttpRequest, view: Any) -> HttpResponse | None:
    """A filter that was ignored would look like one that was applied."""
    known = _declared_parameters(view, "GET" if request.method == "HEAD" else request.method)
    if known is None or not (fields := unknown_parameters(request.GET, known)):
        return None
    name, (message,) = next(iter(fields.items()))
    return JsonResponse(error_body("invalid", f"{name}: {message}", fields), status=400)


@lru_cache(maxsize=1024)
def _declared_parameters(view: Any, method: str) -> frozenset[str] | None:
    """The names that the OpenAPI schema gives the operation's query, or None if the schema does not describe it."""
    generator: Any = SchemaGenerator()  # type: ignore[no-untyped-call]
    if not hasattr(getattr(getattr(view, "cls", None), "schema", None), "query_names"):
        return None
    if method not in generator.endpoint_inspector_cls([]).get_allowed_methods(view):
        return None
    with _reading_schema:
        names: frozenset[str] = generator.create_view(view, method).schema.query_names(method, generator.registry)
    return names
