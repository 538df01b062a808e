"""Typed events. An app declares those that it publishes in its `events.py`, and subscribes in its `hooks.py`."""

import inspect
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import groupby
from typing import Any, TypeVar, Union

import msgspec
from django.db import connection, transaction
from redis import RedisError

from cmb.durability import outbox
from cmb.hooks import Registry

logger = logging.getLogger(__name__)


class Event(msgspec.Struct, frozen=True, tag=True):
    """Something that happened. The outbox stores its `tag` and fields, so a field added later needs a default."""


class Delivery(Enum):
    IN_TRANSACTION = "in the publisher's transaction, which fails if the subscriber raises"
    DURABLE = "right after the commit, and again from a worker until it succeeds"
    BEST_EFFORT = "once, right after the commit; an error is logged"


@dataclass(frozen=True)
class Subscriber:
    name: str
    event_types: Sequence[type[Event]]
    handle: Callable[[list[Any]], object]
    delivery: Delivery


E = TypeVar("E", bound=Event)
SUBSCRIBERS: Registry[Subscriber] = Registry("subscribers")


def subscriber[E: Event](
    name: str, *event_types: type[E], delivery: Delivery = Delivery.DURABLE, writes_index: bool = False
) -> Callable[[Callable[[E], object]], Callable[[E], object]]:
    """Subscribe a function that takes one event.

    A durable subscriber may see an event twice, or out of order. It first runs in the publisher's request, so one that
    is slow should enqueue a job. With `writes_index`, Redis losing its writes is noticed and repaired.
    """

    def register(function: Callable[[E], object]) -> Callable[[E], object]:
        def handle_each(events: list[E]) -> None:
            for event in events:
                function(event)

        _subscribe(Subscriber(name, event_types, handle_each, delivery), writes_index, function, at_once=1)
        return function

    return register


def batch_subscriber[E: Event](
    name: str, *event_types: type[E], delivery: Delivery = Delivery.DURABLE, writes_index: bool = False
) -> Callable[[Callable[[list[E]], object]], Callable[[list[E]], object]]:
    """As `subscriber`, for a function that takes a list. If it raises, it is called again with each event alone."""

    def register(function: Callable[[list[E]], object]) -> Callable[[list[E]], object]:
        _subscribe(Subscriber(name, event_types, function, delivery), writes_index, function, at_once=outbox.BATCH)
        return function

    return register


def _refuse_mistakes(subscribed: Subscriber, function: object) -> None:
    """Each of these would otherwise give a subscriber that silently never runs."""
    if not isinstance(subscribed.name, str) or not subscribed.name:
        raise TypeError(f"A subscriber needs a name first, then its events, but got {subscribed.name!r}.")
    who = f"The subscriber {subscribed.name!r}"
    if not subscribed.event_types:
        raise TypeError(f"{who} names no event. Give its name first, then the events.")
    for one in subscribed.event_types:
        if not (isinstance(one, type) and issubclass(one, Event)):
            raise TypeError(f"{who} names {one!r}, which is not a subclass of cmb.events.Event.")
        if one.__subclasses__() and one.__struct_config__.tag == one.__name__:
            raise TypeError(f"{who} names {one.__name__}, which is only a base of other events. Name each of them.")
    if not isinstance(subscribed.delivery, Delivery):
        raise TypeError(f"{who} needs a delivery such as Delivery.DURABLE, but got {subscribed.delivery!r}.")
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{who} is async, and nothing would await it. Make it a plain function.")


def _subscribe(subscribed: Subscriber, writes_index: bool, function: object, *, at_once: int) -> None:
    _refuse_mistakes(subscribed, function)
    SUBSCRIBERS.add(subscribed.name, subscribed)
    if subscribed.delivery is Delivery.DURABLE:
        decode = msgspec.json.Decoder(Union[tuple(subscribed.event_types)]).decode  # noqa: UP007

        def decode_and_handle(payloads: list[str]) -> None:
            subscribed.handle(list(map(decode, payloads)))

        outbox.HANDLERS.add(subscribed.name, outbox.Handler(decode_and_handle, at_once, writes_index))


def publish(event: Event) -> None:
    """Call it in the transaction that makes the event true."""
    _publish_alike([event])


def publish_many(events: Iterable[Event]) -> None:
    for _, alike in groupby(events, type):
        _publish_alike(list(alike))


def _publish_alike(published: list[Event]) -> None:
    if not isinstance(published[0], Event):
        raise TypeError(f"Only an instance of cmb.events.Event can be published, not {published[0]!r}.")
    subscribers = _subscribers_of(type(published[0]))
    if durable := [one.name for one in subscribers if one.delivery is Delivery.DURABLE]:
        outbox.add(durable, [msgspec.json.encode(event).decode() for event in published])
    for one in subscribers:
        if one.delivery is Delivery.IN_TRANSACTION:
            one.handle(published)
    if best_effort := [one for one in subscribers if one.delivery is Delivery.BEST_EFFORT]:
        if connection.in_atomic_block:
            transaction.on_commit(partial(_try_each, best_effort, published))
        else:
            _try_each(best_effort, published)


def needs_transaction(event_type: type[Event], *, but: str = "") -> bool:
    """Whether any subscriber must share the publisher's commit. If none does, a one-statement write needs no BEGIN."""
    return any(one.delivery is not Delivery.BEST_EFFORT and one.name != but for one in _subscribers_of(event_type))


def _subscribers_of(event_type: type[Event]) -> Sequence[Subscriber]:
    return [one for one in SUBSCRIBERS.values() if event_type in one.event_types]


def _try_each(subscribers: Sequence[Subscriber], events: list[Event]) -> None:
    for one in subscribers:
        try:
            one.handle(events)
        except Exception as error:
            if isinstance(error, RedisError) and outbox.is_outage(error):
                continue  # It has its own alerts, and would add a line here for every request.
            logger.exception("The subscriber %s failed", one.name)
