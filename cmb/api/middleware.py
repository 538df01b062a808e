"""The API is stateless, so its requests skip the middleware that pages need. All other middleware runs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.response import SimpleTemplateResponse
from django.urls import ResolverMatch, resolve
from django.utils.module_loading import import_string
from drf_spectacular.generators import SchemaGenerator

from cmb.api.errors import error_body, invalid_body
from cmb.api.input import unknown_parameters
from cmb.routes import API_PREFIX as API_PREFIX

Answer = Callable[[HttpRequest], HttpResponse]
_HOOKS = ("process_view", "process_exception", "process_template_response")

# drf-spectacular loads its extensions on first use, and fails if two threads do so at once.
_reading_schema = threading.Lock()


class ApiShortcut:
    def __init__(self, get_response: Answer) -> None:
        self.get_response = get_response
        self.resolve = lru_cache(maxsize=1024)(resolve)
        self.hooks: dict[str, list[Callable[..., Any]]] = {name: [] for name in _HOOKS}
        self.answer = self._with_added_middleware(self._answer)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith(API_PREFIX):
            return self.get_response(request)
        response = self.answer(request)
        if not response.streaming:
            response.headers["Content-Length"] = str(len(response.content))
        return response

    def _with_added_middleware(self, answer: Answer) -> Answer:
        """Django's chain goes on through the pages' middleware, so the API has a second one without it."""
        adapt: Callable[..., Any] = BaseHandler().adapt_method_mode
        follows = True
        for name in reversed(settings.MIDDLEWARE):
            if name in settings.PAGE_MIDDLEWARE:
                continue
            if (factory := import_string(name)) is type(self):
                follows = False  # Django has already called those that stand before this one, but not their hooks.
            elif follows or any(hasattr(factory, hook) for hook in _HOOKS):
                is_async = not getattr(factory, "sync_capable", True)
                with suppress(MiddlewareNotUsed):
                    added = factory(adapt(is_async, convert_exception_to_response(answer), False))
                    for hook, found in self.hooks.items():
                        if hasattr(added, hook):
                            found.append(adapt(False, getattr(added, hook)))
                    if follows:
                        answer = adapt(False, added, is_async)
        return answer

    def _answer(self, request: HttpRequest) -> HttpResponse:
        if "\0" in request.path_info:  # PostgreSQL refuses even to look for one.
            raise Http404
        if not request.META.get("CONTENT_LENGTH") and _may_have_body(request):
            # The ASGI front measures such a body. Under WSGI it reads as empty, and its change would be lost.
            return JsonResponse(error_body("length_required", "Send the header Content-Length."), status=411)
        match = request.resolver_match = self.resolve(request.path_info)
        if request.META.get("QUERY_STRING") and (refusal := _refuse_unknown_parameters(request, match.func)):
            return refusal
        try:
            response = self._call_view(request, match)
        except Exception as error:
            if not (handled := _first_response(self.hooks["process_exception"], request, error)):
                raise
            response = _rendered(handled)
        headers = response.headers
        headers["X-Content-Type-Options"] = "nosniff"
        headers.setdefault("Cache-Control", "no-store")
        return response

    def _call_view(self, request: HttpRequest, match: ResolverMatch) -> HttpResponse:
        before = self.hooks["process_view"]
        early = before and _first_response(before[::-1], request, match.func, match.args, match.kwargs)
        response: HttpResponse = early or match.func(request, *match.args, **match.kwargs)
        for hook in self.hooks["process_template_response"]:
            if isinstance(response, SimpleTemplateResponse):
                response = hook(request, response)
        return _rendered(response)


def _may_have_body(request: HttpRequest) -> bool:
    if "HTTP_TRANSFER_ENCODING" in request.META:
        return True
    is_http2 = request.META.get("SERVER_PROTOCOL", "").startswith("HTTP/2")
    return is_http2 and request.method in ("POST", "PUT", "PATCH") and bool(request.META.get("CONTENT_TYPE"))


def _first_response(hooks: list[Callable[..., Any]], *arguments: Any) -> HttpResponse | None:
    return next(filter(None, (hook(*arguments) for hook in hooks)), None)


def _rendered(response: HttpResponse) -> HttpResponse:
    return response.render() if isinstance(response, SimpleTemplateResponse) else response


def _refuse_unknown_parameters(request: HttpRequest, view: Any) -> HttpResponse | None:
    """A filter that was ignored would look like one that was applied."""
    known = _declared_parameters(view, "GET" if request.method == "HEAD" else request.method)
    if known is None or not (fields := unknown_parameters(request.GET, known)):
        return None
    return JsonResponse(invalid_body(fields), status=400)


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
