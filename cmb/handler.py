"""Django's WSGI handler, with less ceremony for the API."""

from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import close_old_connections, reset_queries

from cmb.api.middleware import API_PREFIX


class Handler(WSGIHandler):
    """API requests send no `request_started` or `request_finished`, whose receivers cost a fifth of a feed's time."""

    def __call__(self, environ: Any, start_response: Any) -> Any:
        if not environ["PATH_INFO"].startswith(API_PREFIX):
            return super().__call__(environ, start_response)
        request = WSGIRequest(environ)
        response: Any = self._middleware_chain(request)  # type: ignore[attr-defined]
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        if response.status_code >= 400:
            close_old_connections()  # A failure may have left the connection broken.
        if settings.DEBUG:
            reset_queries()
        request.close()
        return response if response.streaming else [response.content]
