"""Log lines that carry the request's id and no personal data."""

import json
import logging
import re
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from redis import exceptions as redis_errors

request_id: ContextVar[str] = ContextVar("request_id", default="")

# The messages of other exceptions may quote what a member wrote, as a violated constraint quotes its row.
_SAFE_TO_QUOTE = (
    *(redis_errors.ConnectionError, redis_errors.TimeoutError, redis_errors.ClusterError),
    *(OperationalError, InterfaceError, OSError, AttributeError, ImportError, NameError, TypeError),
)
_EMAIL_ADDRESS = re.compile(r"(?<![^\s<'\"(=,])[^\s<'\"(=,@]+@[\w-]+\.[\w.-]+")


def route_of(request: Any) -> str:
    """The pattern that matched. The path itself may hold ids and signed links."""
    match = getattr(request, "resolver_match", None)
    return f"/{match.route}" if match else "other"


class Formatter(logging.Formatter):
    """Writes `json`, an object a line, or `text`, the default on a terminal. `extra={"fields": {...}}` adds fields."""

    def __init__(self, form: str = "") -> None:
        super().__init__()
        self.as_json = form == "json" if form else not sys.stderr.isatty()

    def format(self, record: logging.LogRecord) -> str:
        message, fields = record.getMessage(), dict(getattr(record, "fields", {}))
        if record.name == "django.request" and (request := getattr(record, "request", None)):
            message = message.partition(":")[0]
            fields |= {"method": request.method, "route": route_of(request)}
        if request_id.get():
            fields["request_id"] = request_id.get()
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname, "logger": record.name, "message": _masked(message)}
        error = _masked(_describe(record.exc_info[1])) if record.exc_info and record.exc_info[1] else ""
        if self.as_json:
            return json.dumps(head | fields | ({"exception": error} if error else {}), default=str)
        line = " ".join([*head.values(), *(f"{name}={value}" for name, value in fields.items())])
        return f"{line}\n{error}" if error else line


def _masked(text: str) -> str:
    return _EMAIL_ADDRESS.sub("[e-mail address]", text)


def _describe(error: BaseException) -> str:
    """The traceback of an exception, after those of its causes."""
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in chain:
        chain.insert(0, cause)
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return "\n".join(
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(one.__traceback__))}{type(one).__name__}: "
        + (str(one) if settings.DEBUG or isinstance(one, _SAFE_TO_QUOTE) else "(message shown only with CMB_DEBUG)")
        for one in chain
    )
