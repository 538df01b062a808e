"""The step of staff sign-in that follows the password: entering a code, or setting up the app."""

import time
from base64 import b32encode
from typing import Any, cast

import segno
from django.contrib import admin, auth, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django_otp import DEVICE_ID_SESSION_KEY
from django_otp.models import Device
from django_otp.plugins.otp_static.models import StaticDevice
from django_otp.plugins.otp_totp.models import TOTPDevice, default_key

from cmb.dashboard import second_factor

PASSWORD_COUNTS_FOR_SECONDS = 15 * 60
_PASSWORD_AT, _DRAFT = "password_at", "second_factor_draft"


def after_password(request: HttpRequest, onward: HttpResponseRedirect) -> HttpResponse:
    request.session[_PASSWORD_AT] = time.time()
    for key in (DEVICE_ID_SESSION_KEY, _DRAFT):
        request.session.pop(key, None)
    if not second_factor.is_needed(request.user):
        return onward
    return redirect(f"{reverse('admin:second_factor')}?{urlencode({'next': onward.url})}")


def view(request: HttpRequest) -> HttpResponse:
    """Someone who is fully signed in comes here to replace their app and codes."""
    user = cast(User, auth.get_user(request))
    if not user.is_staff or time.time() - request.session.get(_PASSWORD_AT, 0) > PASSWORD_COUNTS_FOR_SECONDS:
        onward = request.path if request.user.is_authenticated else _onward(request)
        if user.is_staff:
            auth.logout(request)
            messages.info(request, "Enter your password again first.")
        return redirect_to_login(onward, reverse("admin:login"))
    if request.user.is_authenticated and "next" in request.GET and _onward(request) != request.path:
        return redirect(_onward(request))  # The browser's Back button.
    if second_factor.is_enrolled(user) and not request.user.is_authenticated:
        return _ask(request, user)
    return _set_up(request, user)


def _ask(request: HttpRequest, user: User) -> HttpResponse:
    if request.method == "POST" and (device := second_factor.check(user, _code(request))):
        if isinstance(device, StaticDevice):
            left = second_factor.recovery_codes_left(user)
            messages.warning(request, f"Recovery codes left: {left}. Set up a new app under Second factor.")
            _log(user, "Signed in with a recovery code.")
        return _let_in(request, device)
    return _page(request, "Enter your code")


def _set_up(request: HttpRequest, user: User) -> HttpResponse:
    # In the session, so that someone else who has the password is never shown the same key.
    key, codes = request.session.setdefault(_DRAFT, (default_key(), second_factor.new_recovery_codes()))
    may_replace = DEVICE_ID_SESSION_KEY in request.session and request.user.is_authenticated
    if request.method == "POST" and (
        device := second_factor.enrol(user, key, codes, _code(request), may_replace=may_replace)
    ):
        del request.session[_DRAFT]
        _log(user, "Set up a second factor.")
        messages.success(request, "Your second factor is set up.")
        return _let_in(request, device, to_home=_onward(request) == request.path)
    draft = TOTPDevice(user=user, key=key)
    return _page(
        request,
        "Set up your second factor",
        qr_code=segno.make(draft.config_url).svg_data_uri(scale=4, light="white"),
        key=b32encode(draft.bin_key).decode(),
        recovery_codes=codes,
        replaces=may_replace,
    )


def _let_in(request: HttpRequest, device: Device, *, to_home: bool = False) -> HttpResponse:
    request.session.cycle_key()
    request.session[DEVICE_ID_SESSION_KEY] = device.persistent_id
    return redirect("admin:index" if to_home else _onward(request))


def _code(request: HttpRequest) -> str:
    return request.POST.get("code", "")[:40].replace("\0", "")


def _onward(request: HttpRequest) -> str:
    asked = request.GET.get("next", "")
    is_ours = asked.startswith("/") and url_has_allowed_host_and_scheme(asked, None)
    return asked if is_ours else reverse("admin:index")


def _page(request: HttpRequest, title: str, **context: Any) -> HttpResponse:
    context |= {"title": title, "was_wrong": request.method == "POST"}
    return render(request, "admin/dashboard/second_factor.html", admin.site.each_context(request) | context)


def _log(user: User, what: str) -> None:
    LogEntry.objects.log_actions(user.pk, User.objects.filter(pk=user.pk), CHANGE, what)
