"""The API's one error shape: {"error": {"code", "message", "fields", "field_codes"}}."""

import errno
import logging
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.core import exceptions as django_errors
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.views import defaults
from django_redis.exceptions import ConnectionInterrupted
from redis.exceptions import RedisClusterException, RedisError
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error

from cmb.errors import DomainError, ForbiddenError, NotFoundError, StorageDownError, TooLargeError, UnavailableError

logger = logging.getLogger(__name__)

OUTAGES = (RedisError, RedisClusterException, ConnectionInterrupted, OperationalError, InterfaceError)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Messages may quote the input, and a reply must stay small.
MOST_MESSAGES = 50
LONGEST_MESSAGE = 300

FIELD_CODES = {
    "required": "It is missing.",
    "null": "It is null.",
    "blank": "It is empty.",
    "invalid_choice": "It is none of the values on offer.",
    "min_length": "It has too few characters or items.",
    "max_length": "It has too many characters or items.",
    "min_value": "It is too small, or too early.",
    "max_value": "It is too large, or too late.",
    "unknown_field": "There is no such field, parameter or attribute.",
    "read_only": "It cannot be changed here.",
    "invalid": "It has the wrong type or form, or does not go with another field.",
}
# DRF's finer codes, which no app would tell apart.
_MERGED_CODES = {"empty": "blank", "null_characters_not_allowed": "invalid"} | dict.fromkeys(
    ("not_a_list", "not_a_dict", "date", "datetime", "make_aware", "overflow", "max_string_length"), "invalid"
)


class FieldError(NamedTuple):
    field: str
    message: str
    code: str


def error_body(code: str, message: str, wrong: Iterable[FieldError] = ()) -> dict[str, Any]:
    fields: dict[str, list[str]] = {}
    codes: dict[str, list[str]] = {}
    for one in wrong:
        fields.setdefault(one.field, []).append(one.message)
        codes.setdefault(one.field, []).append(one.code)
    return {"error": {"code": code, "message": message, "fields": fields, "field_codes": codes}}


def invalid_body(detail: Any) -> dict[str, Any]:
    """From messages by field, as DRF nests them."""
    wrong = list(islice(_flatten(detail), MOST_MESSAGES))
    return error_body("invalid", f"{wrong[0].field}: {wrong[0].message}", wrong)


def handle_exception(error: Exception, context: object) -> Response | None:
    error = _translate(error)
    if isinstance(error, DomainError):
        wrong = [FieldError(error.field, error.message, error.field_code)] if error.field else []
        body = error_body(error.code, error.message, wrong)
        if error.details:
            body["error"]["details"] = error.details
        headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
        return Response(body, error.status, headers=headers)
    if isinstance(error, exceptions.ValidationError):
        return Response(invalid_body(as_serializer_error(error)), 400)
    if isinstance(error, exceptions.APIException):
        headers = {"WWW-Authenticate": "Bearer"} if error.status_code == 401 else {}
        if wait := getattr(error, "wait", None):
            headers["Retry-After"] = str(math.ceil(wait))
        return Response(error_body(str(error.get_codes()), str(error.detail)), error.status_code, headers=headers)
    return None


def _translate(error: Exception) -> Exception:
    if isinstance(error, (*OUTAGES, StorageDownError)):
        logger.warning("A request failed on %s: %s", type(error).__name__, error)
        return UnavailableError(retry_after=1)
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        logger.error("A request failed for lack of disk space: %s", error.strerror)
        return UnavailableError(retry_after=60)
    if isinstance(error, Http404):
        return NotFoundError()
    if isinstance(error, django_errors.PermissionDenied):
        return ForbiddenError()
    if isinstance(error, django_errors.RequestDataTooBig):
        return TooLargeError()
    if isinstance(error, MultiPartParserError):
        return exceptions.ParseError(str(error))
    if isinstance(error, django_errors.ValidationError):
        return exceptions.ValidationError(as_serializer_error(error))
    return error


def _flatten(detail: Any, path: str = "") -> Iterator[FieldError]:
    """Each message with its field; nested fields are named as in `profiles.3`."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            whole = name == "non_field_errors"
            yield from _flatten(inner, path if whole else f"{path}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _flatten(inner, path if isinstance(inner, str) else f"{path}.{index}".lstrip("."))
    else:
        code = getattr(detail, "code", None) or "invalid"
        yield FieldError(path or "body", str(detail)[:LONGEST_MESSAGE], _MERGED_CODES.get(code, code))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request is malformed."
    if isinstance(exception, django_errors.DisallowedHost):
        message = "This server does not answer to that host name. Add it to CMB_ALLOWED_HOSTS."
    return JsonResponse(error_body("bad_request", message), status=400)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return defaults.page_not_found(request, exception)
    hint = "" if request.path.endswith("/") else " Paths end in a slash."
    return JsonResponse(error_body(NotFoundError.code, NotFoundError.message + hint), status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return defaults.server_error(request)
    return JsonResponse(error_body("server_error", "The server failed. The fault is logged."), status=500)
