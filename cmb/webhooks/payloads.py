"""Which events go out as webhooks, and what each says. An app declares its own in its `hooks.py`."""

import secrets
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

import msgspec
from django.conf import settings
from django.utils import timezone

from cmb.events import Delivery, E, Event, batch_subscriber
from cmb.hooks import Registry
from cmb.webhooks import jobs
from cmb.webhooks.models import PendingWebhook

Data = Mapping[str, Any]


class Webhook(NamedTuple):
    name: str
    event_type: type[Event]
    describe: Callable[[Any], Data]


WEBHOOKS: Registry[Webhook] = Registry("webhooks")


def webhook(*event_types: type[E]) -> Callable[[Callable[[E], Data]], Callable[[E], Data]]:
    """Send these events out, each under its tag. The function gives the `data`: public ids, and no private text.

    It runs in the publisher's transaction, since an erasure may have removed the rows by the time of delivery.
    """

    def register(describe: Callable[[E], Data]) -> Callable[[E], Data]:
        for event_type in event_types:
            name = str(event_type.__struct_config__.tag)
            subscribe_if_wanted(WEBHOOKS.add(name, Webhook(name, event_type, describe)))
        return describe

    return register


def subscribe_if_wanted(hook: Webhook) -> None:
    """An event that nobody wants gets no subscriber, so its publisher needs no transaction for it."""
    if settings.EVENT_WEBHOOK_URL and any(fnmatchcase(hook.name, one) for one in settings.EVENT_WEBHOOK_TYPES or ["*"]):
        subscribe = batch_subscriber(f"webhooks.{hook.name}", hook.event_type, delivery=Delivery.IN_TRANSACTION)
        subscribe(partial(_enqueue, hook))


def _enqueue(hook: Webhook, events: list[Event]) -> None:
    now, rows = timezone.now(), []
    for event in events:
        webhook_id = secrets.token_hex(16)
        body = {"id": webhook_id, "type": hook.name, "timestamp": now, "data": hook.describe(event)}
        rows.append(PendingWebhook(id=webhook_id, body=msgspec.json.encode(body).decode(), created_at=now))
    PendingWebhook.objects.bulk_create(rows)
    jobs.deliver.enqueue_many_durably([row.id for row in rows])
