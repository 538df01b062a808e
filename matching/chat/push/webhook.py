"""Hands notifications to the operator's push gateway, with the devices that no direct service reaches."""

import hashlib
from contextlib import suppress
from typing import Any

import msgspec
from django.conf import settings
from django.db.models import Q

from cmb.webhooks import sending
from matching.chat.models import PushToken
from matching.chat.push import pending, services


class GatewayReply(msgspec.Struct):
    invalid_tokens: list[str] = []


def deliver(items: list[str]) -> None:
    if not settings.PUSH_WEBHOOK_URL:
        return
    pushes = [_describe(push) for push in pending.still_wanted(Q(pk__in=list(map(int, items))))]
    if not pushes:
        return
    body = msgspec.json.encode({"notifications": pushes})
    webhook_id = hashlib.sha256(body).hexdigest()[:32]
    reply = sending.post(settings.PUSH_WEBHOOK_URL, settings.PUSH_WEBHOOK_SECRET, webhook_id, body)
    with suppress(msgspec.DecodeError, UnicodeDecodeError):  # A gateway need not answer in JSON.
        invalid = set(msgspec.json.decode(reply, type=GatewayReply).invalid_tokens)
        sent = {device["token"] for one in pushes for device in one["devices"]}
        PushToken.objects.filter(token__in=invalid & sent).delete()


def _describe(push: pending.Push) -> dict[str, Any]:
    devices = [{"service": one.service, "token": one.token} for one in push.devices if not services.direct_token(one)]
    names = ("id", "kind", "created_at", "member", "title", "body", "data")
    return {name: getattr(push, name) for name in names} | {"devices": devices}
