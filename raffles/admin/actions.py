"""The one shape of a staff action: a page that explains it, a form, and a service that does it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape
from django.utils.text import slugify
from unfold.decorators import action

from cmb.errors import DomainError
from raffles.models import Raffle

View = TypeVar("View", bound=Callable[..., HttpResponse])


def button(label: str, permission: str) -> Callable[[View], View]:
    """Marks a method as a button on a row's page, to be named in `actions_detail`."""
    return cast(Callable[[View], View], action(description=label, url_path=slugify(label), permissions=[permission]))


def find(model_admin: "admin.ModelAdmin[Any]", request: HttpRequest, object_id: str) -> Any:
    if found := model_admin.get_object(request, unquote(str(object_id))):
        return found
    raise Http404


def actor(request: HttpRequest) -> str:
    return request.user.get_username()


def page_of(row: Model) -> str:
    return reverse(f"admin:raffles_{row._meta.model_name}_change", args=[row.pk])


def show(request: HttpRequest, template: str, subject: Model, title: str, **context: Any) -> HttpResponse:
    context |= {"title": title, "subject": subject, "back": page_of(subject)}
    return render(request, f"raffles/admin/{template}.html", admin.site.each_context(request) | context)


def ask(
    request: HttpRequest,
    subject: Any,
    title: str,
    explanation: Sequence[str],
    perform: Callable[..., str | HttpResponse],
    form_class: type[forms.Form] = forms.Form,
    link: str = "",
) -> HttpResponse:
    """`perform` takes the form's fields, and returns a message for staff or a reply of its own."""
    raffle = subject if isinstance(subject, Raffle) else subject.raffle
    with timezone.override(raffle.zone):
        form = form_class(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                outcome = perform(**form.cleaned_data)
            except DomainError as error:
                form.add_error(None, error.message)
            else:
                if not isinstance(outcome, str):
                    return outcome
                messages.success(request, escape(outcome))
                return redirect(page_of(subject))
        return show(request, "action", subject, title, explanation=explanation, form=form, link=link)
