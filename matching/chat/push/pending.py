"""What is still to be pushed, and in which words. Read at each attempt, so that a retry respects a block or a mute."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import msgspec
from django.conf import settings
from django.db.models import Exists, OuterRef, Q

from cmb import languages
from matching.chat import kinds
from matching.chat.live import receipts
from matching.chat.models import Mute, Notification, PreviewOptOut, PushToken
from matching.people.models import PRESENT

# Together they keep a push under the 4,096 bytes that every service allows, however JSON escapes it.
LONGEST_TITLE = 60
LONGEST_BODY = 180
LARGEST_DATA = 1500
TIME_TO_ACKNOWLEDGE = timedelta(seconds=1)


class Device(NamedTuple):
    pk: int
    service: str
    token: str


class Push(NamedTuple):
    id: str
    kind: str
    created_at: datetime
    member: str
    title: str
    body: str
    data: dict[str, Any]
    priority: int
    devices: list[Device]

    @property
    def is_urgent(self) -> bool:
        return self.priority > 0

    @property
    def payload(self) -> dict[str, Any]:
        """What the app is handed. Data that does not fit is left for it to read from the inbox."""
        fits = len(msgspec.json.encode(self.data)) <= LARGEST_DATA
        return {"id": self.id, "kind": self.kind, "data": self.data if fits else {}}


def delay_of(kind: str) -> timedelta | None:
    """What a stream carries too waits a moment, in which an open app can say that it has read it."""
    return TIME_TO_ACKNOWLEDGE if kind in receipts.STREAMED else None


def still_wanted(which: Q) -> list[Push]:
    muted = Mute.objects.filter(owner=OuterRef("owner"), kind=OuterRef("kind"), kind__in=kinds.mutable())
    rows = list(
        Notification.objects.filter(
            which, ~Exists(muted), read=False, owner__status__in=PRESENT, kind__in=list(kinds.KINDS)
        )
        .annotate(discreet=Exists(PreviewOptOut.objects.filter(owner=OuterRef("owner"))))
        .order_by("created_at", "pk")
        .values_list(
            "owner", "owner__public_id", "owner__language", "public_id", "kind", "created_at", "data", "discreet", "pk"
        )
    )
    read = receipts.already_read([row[-1] for row in rows if row[4] in receipts.STREAMED])
    rows = [row for row in rows if row[-1] not in read]
    devices = defaultdict(list)
    tokens = PushToken.objects.filter(api_token__profile__in={row[0] for row in rows}).order_by("pk")
    for owner, pk, service, token in tokens.values_list("api_token__profile", "pk", "service", "token"):
        devices[owner].append(Device(pk, service, token))
    pushes = []
    translated = cache(_translated)  # A noon batch has thousands of one kind.
    for owner, member, language, public_id, name, at, data, discreet, _ in rows:
        kind = translated(name, language)
        title, body = _words(kind, data, discreet=discreet)
        sent = {key: value for key, value in data.items() if not (discreet and key in kind.shown)}
        pushes.append(Push(public_id, name, at, member, title, body, sent, kind.push_priority, devices[owner]))
    return pushes


def _translated(name: str, language: str) -> kinds.Kind:
    kind = kinds.KINDS[name]
    with languages.writing_in(language):
        return kind._replace(title=str(kind.title), body=str(kind.body), discreet_body=str(kind.discreet_body))


def _words(kind: kinds.Kind, data: dict[str, Any], *, discreet: bool) -> tuple[str, str]:
    title = body = ""
    if not discreet:
        with suppress(KeyError):  # It may have been stored before its kind had the field.
            title, body = str(kind.title).format_map(data), str(kind.body).format_map(data)
    return (title or settings.APP_NAME)[:LONGEST_TITLE], (body or str(kind.discreet_body))[:LONGEST_BODY]
