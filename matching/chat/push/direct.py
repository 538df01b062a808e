"""Pushes straight to the services. Each device's push is an item of its own, so that a retry repeats no other."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from cmb.queue.registry import LONGEST_BACKOFF, EnqueuedJob
from matching.chat.push import pending, services, tokens
from matching.chat.push.expo import Expo
from matching.chat.push.service import LIFETIME, Accepted, Dead, Delivery, Refused, Retry

logger = logging.getLogger(__name__)

FIRST_BACKOFF = timedelta(seconds=5)
RECEIPT_DELAY = timedelta(minutes=15)
RECEIPTS_KEPT = timedelta(days=1)


class Attempt(NamedTuple):
    notification: str
    """Its public id, which a conversation's next message changes. That drops the pushes for the one before."""
    device: int
    failures: int = 0


class Ticket(NamedTuple):
    id: str
    device: int
    sent_at: datetime


def route(items: list[str], jobs: Mapping[str, EnqueuedJob]) -> None:
    """Turn notifications into an item for each device, in the job of its service."""
    priorities: dict[tuple[str, timedelta | None], dict[str, float]] = defaultdict(dict)
    for push in pending.still_wanted(Q(pk__in=list(map(int, items)))):
        for device in push.devices:
            if device.service in services.configured():
                priorities[device.service, pending.delay_of(push.kind)][_item(Attempt(push.id, device.pk))] = (
                    push.priority
                )
    with transaction.atomic():
        for (name, delay), attempts in priorities.items():
            jobs[name].enqueue_many_durably(attempts, delay=delay)


def send(name: str, items: list[str], *, retries: EnqueuedJob, receipts: EnqueuedJob) -> None:
    sent_at = timezone.now()
    due = _deliveries(name, [msgspec.json.decode(item, type=Attempt) for item in items], sent_at)
    if not due:
        return
    outcomes = services.configured()[name].send(list(due.values()))
    later: dict[timedelta, dict[str, float]] = defaultdict(dict)
    problems: Counter[str] = Counter()
    tickets = []
    for (attempt, delivery), outcome in zip(due.items(), outcomes, strict=True):
        match outcome:
            case Accepted(ticket) if ticket:
                tickets.append(_item(Ticket(ticket, attempt.device, sent_at)))
            case Dead(since):
                tokens.drop_dead(attempt.device, min(since or sent_at, sent_at))
            case Refused(reason):
                problems[f"refused ({reason})"] += 1
            case Retry(reason, seconds):
                wait = _backoff(attempt.failures, at_least=seconds)
                if sent_at + wait < delivery.push.created_at + LIFETIME:
                    later[wait][_item(attempt._replace(failures=attempt.failures + 1))] = delivery.push.priority
                    problems[f"to be tried again ({reason})"] += 1
                else:
                    problems[f"given up ({reason})"] += 1
    for wait, attempts in later.items():
        # Spread out, so that a service that comes back is not met by everything at once.
        retries.enqueue_many_durably(attempts, delay=wait * random.uniform(1, 1.25))
    if tickets:
        receipts.enqueue_many_durably(tickets, delay=RECEIPT_DELAY)
    for problem, count in problems.items():
        logger.warning("Pushes to %s: %d %s.", name, count, problem)


def read_receipts(items: list[str], *, retries: EnqueuedJob) -> None:
    """Most of Expo's dead tokens show only here."""
    expo = services.configured().get("expo")
    if not isinstance(expo, Expo):
        return
    tickets = [msgspec.json.decode(item, type=Ticket) for item in items]
    outcomes = expo.receipts([ticket.id for ticket in tickets])
    unanswered = []
    for ticket in tickets:
        match outcomes.get(ticket.id):
            case Dead():
                tokens.drop_dead(ticket.device, ticket.sent_at)
            case Refused(reason) | Retry(reason):
                logger.warning("Expo could not pass a push on (%s).", reason)
            case None if timezone.now() - ticket.sent_at < RECEIPTS_KEPT:
                unanswered.append(_item(ticket))
    if unanswered:
        retries.enqueue_many_durably(unanswered, delay=LONGEST_BACKOFF)


def _deliveries(name: str, attempts: list[Attempt], now: datetime) -> dict[Attempt, Delivery]:
    which = Q(public_id__in={attempt.notification for attempt in attempts}, created_at__gt=now - LIFETIME)
    wanted = {(attempt.notification, attempt.device): attempt for attempt in attempts}
    return {
        attempt: Delivery(push, token)
        for push in pending.still_wanted(which)
        for device in push.devices
        if device.service == name
        and (attempt := wanted.get((push.id, device.pk)))
        and (token := services.direct_token(device))
    }


def _backoff(failures: int, *, at_least: float) -> timedelta:
    first = max(FIRST_BACKOFF, timedelta(seconds=min(at_least, LIFETIME.total_seconds())))
    return max(first, min(first * (1 << min(failures, 10)), LONGEST_BACKOFF))


def _item(value: Attempt | Ticket) -> str:
    return msgspec.json.encode(value).decode()
