"""Django's WSGI handler, with request ids, metrics and deadlines, and less ceremony for the API."""

import logging
import random
import re
from time import perf_counter
from typing import Any

from django.conf import settings
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import close_old_connections, reset_queries

from cmb.api.middleware import API_PREFIX
from cmb.monitoring import logs, metrics, probes
from cmb.web import deadlines

logger = logging.getLogger("cmb.requests")

_USABLE_ID = re.compile(r"[A-Za-z0-9_=.-]{1,128}")
# Balancers and Prometheus call these by address and without TLS, which the middleware would refuse or redirect.
FOR_MACHINES = {
    path: convert_exception_to_response(view)
    for path, view in {"/healthz": probes.healthz, "/readyz": probes.readyz, "/metrics": metrics.view}.items()
}


class Handler(WSGIHandler):
    """API requests send no `request_started` or `request_finished`, whose receivers cost a fifth of a feed's time."""

    def __init__(self) -> None:
        super().__init__()
        self._counts, self._logs = bool(settings.METRICS_TOKEN), settings.LOG_REQUESTS
        if self._counts:
            metrics.share_between_processes()

    def __call__(self, environ: Any, start_response: Any) -> Any:
        path = environ["PATH_INFO"]
        if path.startswith(API_PREFIX):
            request = WSGIRequest(environ)
            response = self.get_response(request)
        elif path in FOR_MACHINES:
            request = WSGIRequest(environ)
            response = FOR_MACHINES[path](request)
            close_old_connections()  # They answer 200 even if the connection has broken.
        else:
            return super().__call__(environ, start_response)
        headers = list(response.items())
        if response.cookies:
            headers += [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
        start_response(f"{response.status_code} {response.reason_phrase}", headers)
        if response.status_code >= 400:
            close_old_connections()  # A failure may have left the connection broken.
        if settings.DEBUG:
            reset_queries()
        request.close()
        return response if response.streaming else [response.content]

    def get_response(self, request: Any) -> Any:
        given = request.META.get("HTTP_X_REQUEST_ID")
        request_id = given if given and _USABLE_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        outside, started = logs.request_id.set(request_id), perf_counter()
        deadlines.start(deadlines.API_SECONDS if request.path_info.startswith(API_PREFIX) else deadlines.PAGE_SECONDS)
        try:
            response = super().get_response(request)
            response["X-Request-ID"] = request_id
            seconds, route, status = perf_counter() - started, logs.route_of(request), response.status_code
            if self._counts:
                metrics.count_request(request.method, route, status, seconds)
            if self._logs:
                fields = {"method": request.method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
                logger.info("Answered", extra={"fields": fields})
            return response
        finally:
            deadlines.stop()
            logs.request_id.reset(outside)
