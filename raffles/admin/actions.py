"""The one shape of a staff action: a page that explains it, a form, and a service that does it."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify
from unfold.decorators import action

from cmb.dashboard import pages
from cmb.dashboard.lists import StaffAdmin
from cmb.errors import DomainError
from raffles.models import Raffle

Handler = Callable[[Any, HttpRequest, Any], HttpResponse]


class ButtonsAdmin(StaffAdmin):
    def offers(self, name: str, row: Any) -> bool:
        """Whether a button makes sense just now. Services check again, so a stale page gets a reason."""
        return True

    def get_actions_detail(self, request: HttpRequest, object_id: str) -> list[Any]:
        row = self.get_object(request, object_id)
        return [
            one
            for one in super().get_actions_detail(request, object_id)
            if row and request.user.has_perm(one.method.permission) and self.offers(one.method.__name__, row)
        ]


def button(label: str, permission: str) -> Callable[[Handler], Any]:
    """Makes a method of a ButtonsAdmin a button on a row's page, to be named in `actions_detail`."""

    def decorate(handler: Handler) -> Any:
        @wraps(handler)
        def view(self: ButtonsAdmin, request: HttpRequest, object_id: str) -> HttpResponse:
            pages.require(request, permission)
            if row := self.get_object(request, object_id):
                return handler(self, request, row)
            raise Http404

        # Unfold's own `permissions` has a system check that fails on a database with no tables yet.
        decorated = action(description=label, url_path=slugify(label))(view)
        decorated.permission = permission
        return decorated

    return decorate


def actor(request: HttpRequest) -> str:
    return request.user.get_username()


def page_of(row: Model) -> str:
    return reverse(f"admin:raffles_{row._meta.model_name}_change", args=[row.pk])


def show(request: HttpRequest, template: str, subject: Model, title: str, **context: Any) -> HttpResponse:
    """Rendered at once, in the caller's time zone."""
    return pages.show(request, f"raffles/{template}", title, subject=subject, back=page_of(subject), **context).render()


def ask(
    request: HttpRequest,
    subject: Any,
    title: str,
    explanation: Sequence[str],
    perform: Callable[..., str | HttpResponse],
    form_class: type[forms.Form] = forms.Form,
    link: str = "",
    state: object = "",
) -> HttpResponse:
    """`perform` takes the form's fields, and returns a message for staff or a reply of its own.

    If `state` has changed since the page was opened, it is shown again with what was typed.
    """
    raffle = subject if isinstance(subject, Raffle) else subject.raffle
    with timezone.override(raffle.zone):
        form = form_class(request.POST if request.method == "POST" else None)
        if form.is_bound and request.POST.get("seen", str(state)) != str(state):
            form.add_error(None, "Somebody changed this after you opened the page. Read it again before you go on.")
        if form.is_valid():
            try:
                outcome = perform(**form.cleaned_data)
            except DomainError as error:
                form.add_error(None, error.message)
            else:
                if not isinstance(outcome, str):
                    return outcome
                messages.success(request, outcome)
                return redirect(page_of(subject))
        return show(request, "action", subject, title, explanation=explanation, form=form, link=link, seen=state)
