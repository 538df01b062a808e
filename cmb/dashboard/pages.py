"""Admin pages that are not a model's list or form. None can be registered without a permission."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from cmb.hooks import Registry

View = Callable[..., HttpResponse]


class Page(NamedTuple):
    route: str
    name: str
    permission: str
    view: View


PAGES: Registry[Page] = Registry("admin pages")


def page(route: str, name: str, permission: str) -> Callable[[View], View]:
    """Serve a view under /admin/, as `admin:<name>`."""

    def register(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            require(request, permission)
            return view(request, **arguments)

        PAGES.add(name, Page(route, name, permission, guarded))
        return guarded

    return register


def require(request: HttpRequest, permission: str) -> None:
    if not request.user.has_perm(permission):
        raise PermissionDenied


def show(request: HttpRequest, template: str, title: str, **context: Any) -> TemplateResponse:
    return TemplateResponse(
        request, f"admin/{template}.html", {**admin.site.each_context(request), "title": title, **context}
    )
