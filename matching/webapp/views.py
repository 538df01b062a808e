"""Serves the members' app, which is the files in `static/webapp`. It gets all its data from the public API."""

from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.templatetags.static import static
from django.utils.csp import CSP, build_policy
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

FILES = Path(__file__).parent / "static"


@require_safe
@cache_control(no_cache=True)
def page(request: HttpRequest) -> HttpResponse:
    return _render(request, "webapp/page.html", "text/html")


@require_safe
@cache_control(no_cache=True)
def service_worker(request: HttpRequest) -> HttpResponse:
    return _render(request, "webapp/offline.js", "text/javascript")


def _render(request: HttpRequest, template: str, content_type: str) -> HttpResponse:
    if not settings.WEB_APP:
        raise Http404
    context = {"name": settings.APP_NAME, "demo": settings.DEMO, "modules": _modules()}
    response = render(request, template, context, f"{content_type}; charset=utf-8")
    response.headers[CSP.HEADER_ENFORCE.value] = _policy()
    return response


@cache
def _modules() -> list[str]:
    return sorted(static(file.relative_to(FILES).as_posix()) for file in FILES.rglob("*.js"))


def _policy() -> str:
    photos = [settings.PUBLIC_URL]
    if settings.PHOTO_BUCKET:  # A photo's link redirects there.
        photos.append(default_storage.url("photo"))
    return build_policy(
        {
            **{name: [CSP.NONE] for name in ("default-src", "base-uri", "form-action", "frame-ancestors")},
            **{name: [CSP.SELF] for name in ("script-src", "style-src", "connect-src")},
            "img-src": [CSP.SELF, "data:", *(f"{url.scheme}://{url.netloc}" for url in map(urlsplit, photos))],
            # No string can become markup or code. The one policy names the service worker.
            "require-trusted-types-for": ["'script'"],
            "trusted-types": ["offline"],
        }
    )
