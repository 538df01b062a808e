"""The languages that members are offered, and which one a request asks for.

No middleware activates one. Only code that writes for a member does, so the API, the admin and logs stay in English.
"""

import re
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any

from django.conf import settings
from django.conf.locale import LANG_INFO
from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.utils.translation.trans_real import parse_accept_lang_header

from cmb.config.environment import LANGUAGE_TAG

LONGEST_TAG = 35
PARAMETER = "language"


def default() -> str:
    return str(settings.MEMBER_LANGUAGES[0])


def nearest(tag: str, among: Collection[str] | None = None) -> str:
    """The offered language that serves a tag, as `es` does `es_MX`. Empty if none does."""
    among = settings.MEMBER_LANGUAGES if among is None else among
    tag = tag.lower().replace("_", "-")
    if len(tag) > LONGEST_TAG or not re.fullmatch(LANGUAGE_TAG, tag):
        return ""
    parts = tag.split("-")
    wider = ["-".join(parts[:length]) for length in range(len(parts), 0, -1)]
    info: Any = LANG_INFO.get(tag, {})
    aliases = info.get("fallback", [])  # As zh-tw is zh-hant.
    siblings = [code for code in among if code.startswith(f"{parts[0]}-")]
    return next((code for code in (*wider, *aliases, *siblings) if code in among), "")


def in_use(stored: str) -> str:
    """Someone who has no language, or one that is not offered, gets the default."""
    return nearest(stored) or default()


def writing_in(stored: str) -> AbstractContextManager[None]:
    return translation.override(in_use(stored))


def own_name(code: str) -> str:
    try:
        name = translation.get_language_info(code)["name_local"]
    except KeyError:
        return code
    return name[0].upper() + name[1:]


def accepted_by(request: HttpRequest) -> str:
    """The best offered language in `Accept-Language`, or nothing."""
    wanted = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
    return next(filter(None, (nearest(tag) for tag, weight in wanted if weight)), "")


def named_by(request: HttpRequest) -> str:
    return nearest(request.GET.get(PARAMETER, ""))


def translated_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """The page follows `?language=`, or else the browser. A cookie carries the choice on to other pages."""

    @wraps(view)
    def translated(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        usual = nearest(request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, "")) or accepted_by(request) or default()
        with writing_in(named_by(request) or usual):
            response = view(request, *args, **kwargs)
            shown = translation.get_language() or usual
        if shown != usual:
            secure = settings.SESSION_COOKIE_SECURE
            response.set_cookie(settings.LANGUAGE_COOKIE_NAME, shown, secure=secure, httponly=True, samesite="Lax")
        response["Content-Language"] = shown
        patch_vary_headers(response, ["Accept-Language", "Cookie"])
        return response

    return translated


def follow_member(request: HttpRequest, stored: str) -> None:
    """Call it in a `translated_page` once its link has shown whose it is."""
    if language := named_by(request) or nearest(stored):
        translation.activate(language)


def without_lang(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """drf-spectacular would activate whatever `?lang=` names, and Django keeps a catalogue for each name for good."""

    @wraps(view)
    def in_english(request: HttpRequest) -> HttpResponse:
        query = request.GET.copy()
        query.pop("lang", None)
        request.GET = query  # type: ignore[assignment]
        return view(request)

    return in_english
