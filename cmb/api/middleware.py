"""The API is stateless, so its requests skip the middleware that pages need."""

from collections.abc import Callable
from functools import lru_cache

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.response import SimpleTemplateResponse
from django.urls import resolve

from cmb.api.errors import error_body

API_PREFIX = "/api/v1/"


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
        response: HttpResponse = match.func(request, *match.args, **match.kwargs)
        if isinstance(response, SimpleTemplateResponse):
            response.render()
        headers = response.headers
        headers["X-Content-Type-Options"] = "nosniff"
        headers.setdefault("Cache-Control", "no-store")
        if not response.streaming:
            headers["Content-Length"] = str(len(response.content))
        return response
