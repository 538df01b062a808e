"""The Python API over DRF. Every action is a POST, since each takes a batch."""

import base64
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_LATEST
from rest_framework import exceptions, permissions, viewsets
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.decorators import action
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from crdt.errors import InvalidInput, Unavailable
from crdt.limits import MAX_BODY_BYTES, MAX_KEYS, MAX_TUPLES
from crdt.records import Cursor, Record, finite, to_bytes
from crdt.settings import get_store

Keys = Annotated[list[str], msgspec.Meta(max_length=MAX_KEYS)]
_BATCH = msgspec.Meta(max_length=MAX_TUPLES)


class _Element(msgspec.Struct):
    key: str
    member: str


class _Tuple(_Element):
    score: float


class _Place(msgspec.Struct):
    key: str
    n: int


class _Body(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    encoding: Literal["text", "base64"] = "text"

    def decode(self, text: str) -> bytes:
        if self.encoding == "text":
            return to_bytes(text)
        try:
            return base64.b64decode(text, validate=True)
        except ValueError:
            raise InvalidInput(f"{text!r:.60} is not base64.") from None

    def encode(self, value: bytes) -> str:
        try:
            return (value if self.encoding == "text" else base64.b64encode(value)).decode()
        except UnicodeDecodeError:
            raise InvalidInput('A member is not UTF-8 text. Ask with "encoding": "base64".') from None

    def show(self, record: Record | None) -> dict[str, Any] | None:
        if record is None:
            return None
        return {"key": self.encode(record.key), "member": self.encode(record.member), "score": finite(record.score)}


class _Write(_Body):
    records: Annotated[list[_Tuple], _BATCH]

    def tuples(self) -> list[tuple[bytes, bytes, float]]:
        return [(self.decode(item.key), self.decode(item.member), item.score) for item in self.records]


class _Elements(_Body):
    elements: Annotated[list[_Element], _BATCH]


class _Places(_Body):
    places: Annotated[list[_Place], _BATCH]


class _Keys(_Body):
    keys: Keys

    def decoded(self) -> list[bytes]:
        return [self.decode(key) for key in self.keys]


class _Select(_Keys):
    limit: int = 10
    offset: int = 0
    start: str | None = None
    stop: str | None = None
    merged: bool = False
    backwards: bool = False

    def page(self, records: list[Record]) -> dict[str, Any]:
        full = len(records) == self.limit
        above, below = (full, self.stop or self.offset) if self.backwards else (True, full)
        page = {
            "results": [self.show(record) for record in records],
            "next": str(records[-1].cursor) if records and below else None,
        }
        if self.backwards or self.start or self.offset:  # any other page begins at the top
            return page | {"previous": str(records[0].cursor) if records and above else None}
        return page


Body = TypeVar("Body", bound=_Body)


class StoreUnavailable(exceptions.APIException):
    status_code = 503
    default_code = "unavailable"


class IsStaff(permissions.BasePermission):
    """Unlike IsAdminUser, it copes with projects whose API users are not Django users."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return bool(getattr(request.user, "is_staff", False))


class HasSetPermission(IsStaff):
    """Staff who also have `crdt.view_set` to read, or `crdt.change_set` to write."""

    def has_permission(self, request: Request, view: Any) -> bool:
        needed = "crdt.change_set" if view.action in ("insert", "remove", "drop") else "crdt.view_set"
        return super().has_permission(request, view) and request.user.has_perm(needed)


class SetViewSet(viewsets.ViewSet):
    permission_classes: Any = [IsStaff]
    renderer_classes = [JSONRenderer]  # the browsable one needs "rest_framework" among the apps
    schema = None  # a tool for staff, kept out of the project's public API description

    def get_authenticators(self) -> list[BaseAuthentication]:
        """The admin's session first, since the project's own may refuse whoever lacks a token."""
        return [SessionAuthentication(), *super().get_authenticators()]

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, InvalidInput):
            exc = exceptions.ValidationError(str(exc))
        elif isinstance(exc, Unavailable):
            exc = StoreUnavailable(str(exc))
        return super().handle_exception(exc)

    @action(detail=False, methods=["post"])
    def insert(self, request: Request) -> Response:
        body = _parse(request, _Write)
        get_store().insert(body.tuples())
        return Response({"inserted": len(body.records)})

    # A method named `delete` would also answer the HTTP verb, on every route.
    @action(detail=False, methods=["post"], url_path="delete", url_name="delete")
    def remove(self, request: Request) -> Response:
        body = _parse(request, _Write)
        get_store().delete(body.tuples())
        return Response({"deleted": len(body.records)})

    @action(detail=False, methods=["post"])
    def select(self, request: Request) -> Response:
        body = _parse(request, _Select)
        start, stop = (Cursor.parse(text) if text else None for text in (body.start, body.stop))
        window: dict[str, Any] = {"limit": body.limit, "offset": body.offset, "start": start, "stop": stop}
        window["backwards"] = body.backwards
        keys = list(dict.fromkeys(body.decoded()))
        if body.merged:
            return Response(body.page(get_store().select_merged(keys, **window)))
        pages = zip(keys, get_store().select(keys, **window), strict=True)
        return Response({body.encode(key): body.page(records) for key, records in pages})

    @action(detail=False, methods=["post"])
    def score(self, request: Request) -> Response:
        body = _parse(request, _Elements)
        scores = get_store().score((body.decode(item.key), body.decode(item.member)) for item in body.elements)
        return Response({"results": [score and finite(score) for score in scores]})

    @action(detail=False, methods=["post"])
    def count(self, request: Request) -> Response:
        return Response({"results": get_store().count(_parse(request, _Keys).decoded())})

    @action(detail=False, methods=["post"])
    def nth(self, request: Request) -> Response:
        body = _parse(request, _Places)
        records = get_store().nth((body.decode(item.key), item.n) for item in body.places)
        return Response({"results": [body.show(record) for record in records]})

    @action(detail=False, methods=["post"])
    def random(self, request: Request) -> Response:
        body = _parse(request, _Keys)
        return Response({"results": [body.show(record) for record in get_store().random(body.decoded())]})

    @action(detail=False, methods=["post"])
    def drop(self, request: Request) -> Response:
        keys = _parse(request, _Keys).decoded()
        get_store().drop(keys)
        return Response({"dropped": len(keys)})

    @action(detail=False)
    def metrics(self, request: Request) -> HttpResponse:
        return HttpResponse(get_store().metrics.render(), content_type=CONTENT_TYPE_LATEST)


class PermissionedSetViewSet(SetViewSet):
    permission_classes = [HasSetPermission]


def _parse[Body: _Body](request: Request, shape: type[Body]) -> Body:
    if int(request.headers.get("Content-Length") or 0) > MAX_BODY_BYTES:
        raise InvalidInput(f"The body is over {MAX_BODY_BYTES:,} bytes.")
    try:
        return msgspec.convert(request.data, shape)
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise InvalidInput(str(error)) from None
