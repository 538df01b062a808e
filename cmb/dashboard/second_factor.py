"""A second factor for staff: an authenticator app, or one of ten recovery codes.

The rule sits under every route. Until a session has passed it, `request.user` is anonymous, and only the admin's own
form may try the password of someone who needs it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils.functional import SimpleLazyObject
from django_otp import DEVICE_ID_SESSION_KEY, verify_token
from django_otp.models import Device
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken
from django_otp.plugins.otp_totp.models import TOTPDevice

RECOVERY_CODES = 10
APP_CODE_DIGITS = 6


def is_enrolled(user: Any) -> bool:
    return bool(TOTPDevice.objects.filter(user=user, confirmed=True).exists())


def is_needed(user: Any) -> bool:
    return (user.is_staff or user.is_superuser) and (settings.STAFF_SECOND_FACTOR or is_enrolled(user))


def new_recovery_codes() -> list[str]:
    return [StaticToken.random_token() for _ in range(RECOVERY_CODES)]


def recovery_codes_left(user: User) -> int:
    return int(StaticToken.objects.filter(device__user=user).count())


@transaction.atomic
def enrol(user: User, key: str, recovery_codes: Sequence[str], code: str, *, may_replace: bool) -> Device | None:
    """None, with nothing changed, unless `code` shows that the app has the key."""
    User.objects.select_for_update().get(pk=user.pk)
    if is_enrolled(user) and not may_replace:
        return None
    remove(user)
    app = TOTPDevice.objects.create(user=user, name="Authenticator app", key=key)
    if not app.verify_token(_plain(code)):
        transaction.set_rollback(True)
        return None
    paper = StaticDevice.objects.create(user=user, name="Recovery codes")
    StaticToken.objects.bulk_create(StaticToken(device=paper, token=one) for one in recovery_codes)
    return app


def check(user: User, code: str) -> Device | None:
    """Each code works once, and each wrong one doubles the wait before the next is looked at."""
    code = _plain(code)
    kind = TOTPDevice if len(code) == APP_CODE_DIGITS else StaticDevice
    device = kind.objects.filter(user=user, confirmed=True).first()
    return device and verify_token(user, device.persistent_id, code)


@transaction.atomic
def remove(user: User) -> None:
    """This ends every session that passed with the app or the codes."""
    for kind in (TOTPDevice, StaticDevice):
        kind.objects.filter(user=user).delete()


def _plain(code: str) -> str:
    return "".join(code.split()).replace("-", "").lower()


def _passed_user(request: HttpRequest) -> AbstractBaseUser | AnonymousUser:
    user = auth.get_user(request)
    if device_id := request.session.get(DEVICE_ID_SESSION_KEY):
        device = Device.from_persistent_id(device_id)
        return user if device and device.user_id == user.pk else AnonymousUser()
    return AnonymousUser() if is_needed(user) else user


class Middleware:
    """Goes after Django's AuthenticationMiddleware."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        request.user = SimpleLazyObject(partial(_passed_user, request))
        request.auser = partial(sync_to_async(_passed_user), request)
        return self.get_response(request)


class PasswordBackend(ModelBackend):
    """Keeps a password alone from opening a route that needs no session, as with HTTP Basic."""

    def authenticate(self, request: Any, username: Any = None, password: Any = None, **more: Any) -> Any:
        user = super().authenticate(request, username, password, **more)
        return None if user and not getattr(request, "second_factor_follows", False) and is_needed(user) else user

    async def aauthenticate(self, request: Any, username: Any = None, password: Any = None, **more: Any) -> Any:
        return await sync_to_async(self.authenticate)(request, username, password, **more)
