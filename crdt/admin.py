"""Pages to find a key, browse it, compare its replicas and repair them."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from crdt.errors import CrdtError, InvalidInput
from crdt.farm.browse import compare, list_keys
from crdt.farm.health import inspect_shards
from crdt.farm.lookups import State
from crdt.farm.reconcile import Tally, reconcile
from crdt.models import Set
from crdt.records import Cursor
from crdt.settings import get_store

PAGE_SIZE = 50
Context = dict[str, Any]


@admin.register(Set)
class SetAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        return [
            path("", guard(self._page("keys", _keys)), name="crdt_set_changelist"),
            path("browse/", guard(self._page("browse", _browse)), name="crdt_set_browse"),
            path("compare/", guard(self._page("compare", _compare)), name="crdt_set_compare"),
            path("repair/", guard(require_POST(self.repair)), name="crdt_set_repair"),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def repair(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        key, tally = _key_of(request), Tally()
        get_store().run(reconcile, [key], tally)
        outcome = f"Sent {tally.copied:,} missing {'entry' if tally.copied == 1 else 'entries'}."
        LogEntry.objects.create(
            user_id=request.user.pk or 0,
            content_type=ContentType.objects.get_for_model(Set),
            object_repr=_readable(key)[:200],
            action_flag=CHANGE,
            change_message=f"Repaired. {outcome}",
        )
        if tally.failures:
            messages.error(request, f"{outcome} The repair is incomplete: {'; '.join(tally.causes)}")
        elif tally.copied:
            messages.success(request, outcome)
        else:
            messages.info(request, "No replica lacked anything, so nothing was sent.")
        page = reverse("admin:crdt_set_compare", current_app=self.admin_site.name)
        return HttpResponseRedirect(f"{page}?{_query(key)}")

    def _page(self, name: str, fill: Callable[[HttpRequest, Context], None]) -> Callable[[HttpRequest], HttpResponse]:
        def view(request: HttpRequest) -> HttpResponse:
            if not self.has_view_permission(request):
                raise PermissionDenied
            request.current_app = self.admin_site.name
            context = self.admin_site.each_context(request)
            context |= {"opts": self.opts, "may_repair": self.has_change_permission(request)}
            status = 200
            try:
                fill(request, context)
            except CrdtError as error:
                context["error"], status = str(error), 400 if isinstance(error, InvalidInput) else 503
            return TemplateResponse(request, f"crdt/{name}.html", context, status=status)

        return view


def _keys(request: HttpRequest, context: Context) -> None:
    store, beginning = get_store(), request.GET.get("key", "")
    context |= {
        "title": "Set store",
        "beginning": beginning,
        "config": store.config,
        "shards": store.run(inspect_shards),
    }
    match = re.fullmatch(r"([0-9]{1,4})-([0-9]{1,5})-([0-9]{1,20})", request.GET.get("from", ""))
    position = (int(match[1]), int(match[2]), int(match[3])) if match else None
    found, following = store.run(list_keys, _key_of(request), position)
    keys = list(found)
    context["lost"] = {_query(key) for key, is_lost in found.items() if is_lost}
    context["keys"] = [(_readable(key), _query(key), size) for key, size in zip(keys, store.count(keys), strict=True)]
    context["following"] = following and "-".join(map(str, following))


def _browse(request: HttpRequest, context: Context) -> None:
    store, key = get_store(), _open_key(request, context)
    start = Cursor.parse(request.GET["start"]) if request.GET.get("start") else None
    (records,) = store.select([key], limit=PAGE_SIZE + 1, start=start)
    context |= {
        "size": f"{store.count([key])[0]:,}",
        "records": [(_readable(record.member), _number(record.score)) for record in records[:PAGE_SIZE]],
        "following": str(records[PAGE_SIZE - 1].cursor) if len(records) > PAGE_SIZE else None,
    }


def _compare(request: HttpRequest, context: Context) -> None:
    comparison = context["comparison"] = get_store().run(compare, _open_key(request, context))
    context["differences"] = [
        (_readable(difference.member), [*map(_describe, [*difference.states, difference.winner])])
        for difference in comparison.differences
    ]


def _open_key(request: HttpRequest, context: Context) -> bytes:
    key = _key_of(request)
    context |= {"title": _readable(key) or "(the empty key)", "query": _query(key)}
    return key


def _key_of(request: HttpRequest) -> bytes:
    """From the raw query, since a key need not be text."""
    match = re.search(r"(?:^|&)key=([^&]*)", request.META.get("QUERY_STRING", ""))
    return unquote_to_bytes(match[1].replace("+", " ")) if match else b""


def _query(key: bytes) -> str:
    return f"key={quote_from_bytes(key)}"


def _readable(value: bytes) -> str:
    text = value.decode(errors="backslashreplace")
    return text if text.isprintable() else repr(text)[1:-1].replace("\\\\", "\\")


def _number(score: float) -> str:
    return repr(score).removesuffix(".0")


def _describe(state: State | None) -> str:
    return f"{'deleted' if state.deleted else 'live'} at {_number(state.score)}" if state else "absent"
