"""The services that this installation pushes to by itself."""

from contextlib import suppress
from functools import cache

from django.conf import settings

from matching.chat.push.apns import APNs
from matching.chat.push.expo import Expo
from matching.chat.push.fcm import FCM
from matching.chat.push.pending import Device
from matching.chat.push.service import Service
from matching.chat.push.web import WebPush

SERVICES: dict[str, type[Service]] = {"apns": APNs, "fcm": FCM, "expo": Expo, "web": WebPush}


@cache
def configured() -> dict[str, Service]:
    services = {name: service(settings.PUSH_SERVICES[name]) for name, service in SERVICES.items()}
    return {name: service for name, service in services.items() if service.has_credentials}


def direct_token(device: Device) -> str | None:
    """None leaves the device to the webhook. A token stored before its service was set up may have any form."""
    if service := configured().get(device.service):
        with suppress(ValueError):
            return service.clean_token(device.token)
    return None


def web_push_key() -> str | None:
    service = configured().get("web")
    return service.public_key if isinstance(service, WebPush) else None
