"""Expo's push service. It answers a push with a ticket, and tells what Apple or Google said later, in a receipt."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from itertools import batched
from typing import Any

import httpx
import msgspec

from cmb.errors import ThrottledError
from cmb.throttling import Throttle
from matching.chat.push.service import LIFETIME, Accepted, Dead, Delivery, Outcome, Refused, Retry, Service, retry_after

LARGEST_BATCH = 100
# Expo takes 600 pushes a second from a project, so all workers together start at most six requests in any second.
PACE = Throttle("expo", 1, timedelta(milliseconds=200))


class Details(msgspec.Struct):
    error: str = ""


class Ticket(msgspec.Struct):
    """A receipt has the same form."""

    status: str
    id: str = ""
    details: Details | None = None

    @property
    def outcome(self) -> Outcome:
        error = (self.details and self.details.error) or self.status
        match error:
            case _ if self.status == "ok":
                return Accepted(self.id)
            case "DeviceNotRegistered":
                return Dead()
            case "MessageRateExceeded":
                return Retry(error)
        return Refused(error)


class Failure(msgspec.Struct):
    code: str = ""
    details: Any = None


class Tickets(msgspec.Struct):
    data: list[Ticket] = []
    errors: list[Failure] = []


class Receipts(msgspec.Struct):
    data: dict[str, Ticket]


class Expo(Service):
    variables = {"access_token": "CMB_EXPO_ACCESS_TOKEN"}

    def check(self) -> None:
        if not re.fullmatch(r"[!-~]+", self.options["access_token"]):
            raise ValueError("CMB_EXPO_ACCESS_TOKEN holds a space, or a character that no access token has.")

    def clean_token(self, token: str) -> str:
        if not re.fullmatch(r"Expo(nent)?PushToken\[[^\]]+\]", token):
            raise ValueError("An Expo token looks like ExponentPushToken[...].")
        return token

    def send(self, deliveries: Sequence[Delivery]) -> list[Outcome]:
        return [outcome for batch in batched(deliveries, LARGEST_BATCH, strict=False) for outcome in self._send(batch)]

    def receipts(self, tickets: Sequence[str]) -> dict[str, Outcome]:
        """Of up to 1,000 tickets, those that are ready: none, if Expo does not answer. Any thread may call it."""
        try:
            reply = httpx.post(self._url("getReceipts"), headers=self._headers, json={"ids": tickets})
            receipts = msgspec.json.decode(reply.content, type=Receipts).data
        except httpx.HTTPError, ValueError:
            return {}
        return {ticket: receipt.outcome for ticket, receipt in receipts.items()}

    @property
    def _headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.options['access_token']}"}

    def _url(self, action: str) -> str:
        return f"{self.options['url']}/--/api/v2/push/{action}"

    def _send(self, batch: Sequence[Delivery]) -> list[Outcome]:
        _wait_for_turn()
        request = httpx.Request("POST", self._url("send"), headers=self._headers, json=list(map(_message, batch)))
        (reply,) = self.post_all([request])
        if isinstance(reply, Retry):
            return [reply for _ in batch]
        try:
            tickets = msgspec.json.decode(reply.content, type=Tickets)
        except ValueError:
            tickets = Tickets()
        if len(tickets.data) == len(batch):
            return [ticket.outcome for ticket in tickets.data]
        failure = tickets.errors[0] if tickets.errors else Failure()
        if failure.code == "PUSH_TOO_MANY_EXPERIENCE_IDS" and len(groups := _by_project(batch, failure.details)) > 1:
            outcomes: dict[int, Outcome] = {}
            for group in groups:
                outcomes.update(zip(group, self._send([batch[index] for index in group]), strict=True))
            return [outcomes[index] for index in range(len(batch))]
        reason = f"{reply.status_code} {failure.code}"
        return [
            Refused(reason) if reply.status_code == httpx.codes.BAD_REQUEST else Retry(reason, retry_after(reply))
            for _ in batch
        ]


def _by_project(batch: Sequence[Delivery], tokens_of: dict[str, list[str]] | None) -> list[list[int]]:
    """Positions in the batch. One member's token from another project would otherwise stop everybody's pushes."""
    projects = {token: project for project, tokens in (tokens_of or {}).items() for token in tokens}
    groups = defaultdict(list)
    for index, delivery in enumerate(batch):
        groups[projects.get(delivery.token)].append(index)
    return list(groups.values())


def _message(delivery: Delivery) -> dict[str, Any]:
    push = delivery.push
    return {
        "to": delivery.token,
        "title": push.title,
        "body": push.body,
        "data": push.payload,
        "sound": "default",
        "priority": "high" if push.is_urgent else "normal",
        "ttl": int(LIFETIME.total_seconds()),
    }


def _wait_for_turn() -> None:
    while True:
        try:
            return PACE.spend("project")
        except ThrottledError:
            time.sleep(PACE.per.total_seconds() / 10)
