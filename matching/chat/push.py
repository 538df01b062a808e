"""Hands notifications to the operator's push gateway."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from typing import Any

import msgspec
from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef

from cmb.errors import ConflictError
from cmb.webhooks import sending
from matching.chat import kinds
from matching.chat.models import Mute, Notification, PushToken
from matching.people.models import PRESENT


class GatewayReply(msgspec.Struct):
    invalid_tokens: list[str] = []


def register_token(api_token_id: int, *, service: str, token: str) -> None:
    """A push token names one installed app, so it leaves whoever signed in there before."""
    try:
        with transaction.atomic():
            PushToken.objects.filter(token=token).delete()
            PushToken(api_token_id=api_token_id, service=service, token=token).save()
    except IntegrityError:
        raise ConflictError("Another request changed this device at the same moment. Try again.") from None


def deliver(items: list[str]) -> None:
    pushes = _still_wanted(list(map(int, items))) if settings.PUSH_WEBHOOK_URL else []
    if not pushes:
        return
    body = msgspec.json.encode({"notifications": pushes})
    webhook_id = hashlib.sha256(body).hexdigest()[:32]
    reply = sending.post(settings.PUSH_WEBHOOK_URL, settings.PUSH_WEBHOOK_SECRET, webhook_id, body)
    with suppress(msgspec.DecodeError, UnicodeDecodeError):  # A gateway need not answer in JSON.
        invalid = set(msgspec.json.decode(reply, type=GatewayReply).invalid_tokens)
        sent = {device["token"] for one in pushes for device in one["devices"]}
        PushToken.objects.filter(token__in=invalid & sent).delete()


def _still_wanted(ids: list[int]) -> list[dict[str, Any]]:
    """Read at each attempt, so that a retry respects a block, a mute or a sign-out since the last."""
    muted = Mute.objects.filter(owner=OuterRef("owner"), kind=OuterRef("kind"), kind__in=kinds.mutable())
    rows = list(
        Notification.objects.filter(~Exists(muted), pk__in=ids, read=False, owner__status__in=PRESENT)
        .order_by("created_at", "pk")
        .values_list("owner", "owner__public_id", "public_id", "kind", "created_at", "data")
    )
    devices = defaultdict(list)
    tokens = PushToken.objects.filter(api_token__profile__in={row[0] for row in rows}).order_by("pk")
    for owner, service, token in tokens.values_list("api_token__profile", "service", "token"):
        devices[owner].append({"service": service, "token": token})
    return [
        {"id": public_id, "kind": kind, "created_at": at, "data": data, "member": member, "devices": devices[owner]}
        for owner, member, public_id, kind, at, data in rows
    ]
