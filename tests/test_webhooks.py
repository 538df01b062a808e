import base64
import hmac
import json
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from cmb import events
from cmb.queue import durable
from cmb.queue.worker import run_until_empty
from cmb.webhooks import jobs
from cmb.webhooks.hooks import check_event_webhook
from cmb.webhooks.models import PendingWebhook
from cmb.webhooks.payloads import WEBHOOKS, subscribe_if_wanted, webhook
from matching.accounts.erasure import erase_account
from matching.decisions.events import Liked
from matching.safety import sanctions
from tests.matching.chat.talking import say
from tests.people import crowd, matched_pair, person
from tests.raffles.making import enter, finish, open_raffle
from tests.receiver import KEY, SECRET, Receiver

pytestmark = pytest.mark.usefixtures("town")


@pytest.fixture
def listen(settings, own_hooks):
    """Starts sending these types to a receiver, as start-up would."""

    def start(*types):
        settings.EVENT_WEBHOOK_URL, settings.EVENT_WEBHOOK_SECRET = receiver.url, SECRET
        settings.EVENT_WEBHOOK_TYPES = types
        for hook in WEBHOOKS.values():
            subscribe_if_wanted(hook)
        return receiver

    with Receiver.running() as receiver, WEBHOOKS.isolated():
        yield start


def arrivals(receiver):
    return [(one["type"], one["data"]) for one in sorted(receiver.bodies("webhooks"), key=lambda one: one["timestamp"])]


def ids_of(member):
    return {"id": member.id, "external_id": member.profile.external_id}


def test_a_couples_story_goes_out_in_public_ids_alone(listen):
    receiver = listen()
    ann, bo = person(external_id="ann"), person()
    ann.change(name="Private")
    ann.like(bo, note="Private")
    match = bo.like(ann)["id"]
    message = say(ann, match, "Private")["id"]
    report = bo.post("reports/", {"profile": ann.id, "reason": "spam", "details": "Private", "block": False}).json()
    sanctions.warn(ann.pk, by=None, reason="Private")
    bo.block(ann)
    assert receiver.received == []
    a, b = ids_of(ann), ids_of(bo)
    assert arrivals(receiver) == [
        ("member.joined", {"member": {"id": ann.id, "external_id": "ann"}}),
        ("member.joined", {"member": b}),
        ("member.changed", {"member": a}),
        ("like.sent", {"liker": a, "liked": b}),
        ("like.sent", {"liker": b, "liked": a}),
        ("match.made", {"match": match, "members": [a, b]}),
        ("message.sent", {"message": message, "match": match, "sender": a, "recipient": b}),
        ("member.reported", {"report": report["id"], "reporter": b, "reported": a, "reason": "spam"}),
        ("member.sanctioned", {"member": a, "kind": "warning", "until": None}),
        ("match.ended", {"match": match, "members": [a, b]}),
    ]
    assert not PendingWebhook.objects.exists()


def test_an_erasure_is_told_by_the_ids_that_the_receiver_knows(listen):
    ann, bo, match = matched_pair()
    receiver = listen("member.erased", "match.*", "member.reported")
    erase_account(ann.pk)
    run_until_empty()
    bo.post("reports/", {"profile": ann.id, "reason": "spam"})
    run_until_empty()
    sent = {body["type"]: body["data"] for body in (json.loads(body) for _, body in receiver.received)}
    assert sent["member.erased"] == {"member": ids_of(ann)}
    assert sent["match.ended"] == {"match": match, "members": [ids_of(ann), ids_of(bo)]}
    assert sent["member.reported"]["reported"] == {"id": ann.id, "external_id": None}


def test_a_win_goes_out(listen):
    receiver, raffle, ann = listen("raffle.won"), open_raffle(), person()
    enter(ann)
    finish(raffle)
    ((_, data),) = arrivals(receiver)
    assert (data["raffle"], data["prize"], data["member"]) == ("spring", "Bicycle", ids_of(ann))


@pytest.mark.parametrize("status", [500, 302])
def test_a_retry_is_signed_and_has_the_same_id_even_after_redis_lost_it(listen, redis, status):
    receiver = listen()
    person()
    receiver.status = status
    (first,) = receiver.bodies("webhooks")
    receiver.status = 200
    redis.flushall()
    durable.restore_all()
    assert receiver.bodies("webhooks") == [first]
    ((headers, body),) = receiver.received
    signed = f"{first['id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-id"] == first["id"]
    assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()


def test_what_is_rolled_back_is_not_sent(listen):
    receiver = listen()
    with transaction.atomic():
        person()
        transaction.set_rollback(True)
    assert arrivals(receiver) == []


def test_an_apps_own_event_goes_out(listen):
    class GiftSent(events.Event, frozen=True, tag="gift.sent"):
        roses: int

    receiver = listen("gift.*")
    webhook(GiftSent)(lambda gift: {"roses": "é" * gift.roses})
    events.publish_many([GiftSent(5000), GiftSent(5000)])
    assert arrivals(receiver) == [("gift.sent", {"roses": "é" * 5000})] * 2


def test_events_that_nobody_wants_cost_nothing(listen):
    assert not [name for name in events.SUBSCRIBERS if name.startswith("webhooks.")]
    ann, bo = crowd(2)
    listen("match.*")
    ann.like(bo)
    assert not events.needs_transaction(Liked)
    assert not PendingWebhook.objects.exists()


def test_a_worker_without_the_url_keeps_events_for_thirty_days(listen, settings):
    receiver = listen()
    person()
    settings.EVENT_WEBHOOK_URL = ""
    assert arrivals(receiver) == []
    for days, left in ((29, 1), (31, 0)):
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            jobs.drop_old.handler()
        assert PendingWebhook.objects.count() == left


def test_a_weak_secret_or_a_mistyped_event_fails_the_checks(listen, settings):
    listen("match.*", "like.sent")
    assert check_event_webhook() == []
    settings.EVENT_WEBHOOK_SECRET, settings.EVENT_WEBHOOK_TYPES = "c2hvcnQ=", ["liked"]
    assert [error.id for error in check_event_webhook()] == ["webhooks.E001", "webhooks.E002"]


def test_a_raffles_close_goes_out_with_its_hash(listen):
    receiver, raffle = listen("raffle.closed"), open_raffle()
    digest = finish(raffle).draw.manifest_sha256
    ((_, data),) = arrivals(receiver)
    assert data == {"raffle": "spring", "manifest_sha256": digest, "entrants": 0, "tickets": 0, "value_at": None}
