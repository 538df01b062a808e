import base64
import hmac
import json
import time
from contextlib import nullcontext
from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator
from rest_framework.fields import IntegerField

from cmb.api import input as api_input
from cmb.queue import durable
from cmb.queue.models import DurableItem
from matching.chat import kinds, notifications
from matching.chat.checks import check_webhook_secret
from matching.chat.jobs import deliver_pushes
from matching.chat.models import Notification, PushToken
from matching.chat.notifications import notify
from matching.chat.push import pending
from matching.safety import sanctions
from tests.matching.chat.talking import say
from tests.people import Person, crowd, ids, matched_pair, person
from tests.receiver import KEY, SECRET, Receiver

pytestmark = pytest.mark.usefixtures("town")


class Gateway(Receiver):
    def pushes(self):
        return [one for body in self.bodies("push") for one in body["notifications"]]


@pytest.fixture
def gateway(settings, monkeypatch):
    monkeypatch.setattr(pending, "TIME_TO_ACKNOWLEDGE", None)
    with Gateway.running() as server:
        settings.PUSH_WEBHOOK_URL, settings.PUSH_WEBHOOK_SECRET = server.url, SECRET
        yield server


def register(member, token):
    assert member.request("put", "notifications/push-token/", {"service": "fcm", "token": token}).status_code == 204


def inbox(member):
    return member.get("notifications/")["results"]


def win(member, key="spring"):
    notify([member.pk], "raffle_win", key, {"raffle": key})


def test_a_conversation_has_one_entry_for_its_newest_message():
    ann, bo, match = matched_pair()
    say(ann, match, "first")
    bo.post("notifications/read/")
    last = say(ann, match, "x" * 300)
    message, made = inbox(bo)
    about = {"match": match, "profile": ann.id, "name": "Invented"}
    assert (made["kind"], made["read"], made["data"]) == ("match", True, about)
    assert (message["read"], message["data"]) == (False, about | {"message": last["id"], "preview": "x" * 100})
    assert [one["kind"] for one in inbox(ann)] == ["match"]


def test_each_member_is_told_once_and_the_banned_not_at_all(monkeypatch):
    monkeypatch.setattr(notifications, "BATCH", 2)
    *members, banned = crowd(4)
    sanctions.ban(banned.pk, by=None)
    for _ in range(2):
        notify([one.pk for one in (*members, banned, members[0])], "noon_batch", "2030-01-01", {"cards": 5})
    assert sorted(Notification.objects.values_list("owner", flat=True)) == [one.pk for one in members]


def test_only_my_named_notifications_are_marked_read():
    ann, bo = crowd(2)
    for member, key in ((ann, "a"), (ann, "b"), (bo, "a")):
        win(member, key)
    ann.post("notifications/read/", {"ids": []})
    ann.post("notifications/read/", {"ids": ids(ann.get("notifications/"))[:1] + ids(bo.get("notifications/"))})
    assert [one["read"] for one in inbox(ann) + inbox(bo)] == [True, False, False]
    assert ann.get("unread/")["notifications"] == 1


def test_old_notifications_are_dropped():
    ann = person()
    with time_machine.travel(timezone.now() - timedelta(days=91)):
        win(ann, "old")
    win(ann, "new")
    notifications.drop_old()
    assert [one["data"] for one in inbox(ann)] == [{"raffle": "new"}]


def test_the_webhook_is_signed_and_carries_every_device(gateway):
    ann = person()
    register(ann, "phone")
    register(Person(ann.profile), "tablet")
    win(ann)
    (pushed,) = gateway.pushes()
    devices = [{"service": "fcm", "token": "phone"}, {"service": "fcm", "token": "tablet"}]
    words = {"title": "cmb", "body": "You have a new notification."}
    assert pushed | {"read": False} == inbox(ann)[0] | {"member": ann.id, "devices": devices} | words
    ((headers, body),) = gateway.received
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
    assert abs(int(headers["webhook-timestamp"]) - time.time()) < 300
    assert gateway.pushes() == []


@pytest.mark.parametrize("status", [500, 429, 302])
def test_a_refused_delivery_is_retried_with_the_same_id(gateway, status):
    win(person())
    gateway.status = status
    (first,) = gateway.pushes()
    gateway.status = 200
    assert DurableItem.objects.filter(job="push.deliver").exists()
    deliver_pushes.enqueue(str(Notification.objects.get().pk))  # Brings the retry forward.
    assert gateway.pushes() == [first]
    assert not DurableItem.objects.filter(job="push.deliver").exists()


def test_a_push_outlives_an_outage_of_redis(gateway, redis_down):
    ann, bo, match = matched_pair()
    gateway.pushes()
    with redis_down():
        say(ann, match, "Hi")
    durable.restore_all()
    assert [(one["member"], one["data"]["preview"]) for one in gateway.pushes()] == [(bo.id, "Hi")]


def test_nothing_is_pushed_for_a_transaction_that_rolls_back(gateway):
    ann = person()
    with transaction.atomic():
        win(ann)
        transaction.set_rollback(True)
    assert gateway.pushes() == []


@pytest.mark.parametrize("meanwhile", ["block", "read", "mute", "ban"])
def test_a_waiting_push_respects_what_happened_since(gateway, meanwhile):
    ann, bo, match = matched_pair()
    assert {one["member"] for one in gateway.pushes()} == {ann.id, bo.id}
    say(ann, match)
    {
        "block": lambda: bo.block(ann),
        "read": lambda: bo.post(f"matches/{match}/read/"),
        "mute": lambda: bo.request("put", "notifications/settings/", {"muted": ["message"]}),
        "ban": lambda: sanctions.ban(ann.pk, by=None),
    }[meanwhile]()
    assert gateway.pushes() == []


def test_a_muted_kind_still_reaches_the_inbox(gateway):
    ann = person()
    assert ann.request("put", "notifications/settings/", {"muted": ["noon_batch"] * 2}).status_code == 200
    assert ann.get("notifications/settings/") == {"muted": ["noon_batch"], "previews": True}
    assert ann.request("put", "notifications/settings/", {"muted": ["warning"]}).status_code == 400
    notify([ann.pk], "noon_batch", "today", {})
    win(ann)
    assert [one["kind"] for one in gateway.pushes()] == ["raffle_win"]
    assert len(inbox(ann)) == 2


def test_a_message_overtakes_the_noon_batch(gateway, monkeypatch):
    ann, bo, match = matched_pair()
    gateway.pushes()
    monkeypatch.setattr(deliver_pushes, "size", 1)
    notify([ann.pk, bo.pk], "noon_batch", "today", {})
    say(ann, match)
    assert [one["kind"] for one in gateway.pushes()] == ["message", "noon_batch", "noon_batch"]


def test_a_push_token_follows_the_device():
    ann, bo = crowd(2)
    register(ann, "old")
    register(ann, "phone")
    register(bo, "phone")
    assert list(PushToken.objects.values_list("api_token__profile", "token")) == [(bo.pk, "phone")]
    bo.request("delete", "notifications/push-token/")
    register(ann, "phone")
    ann.profile.tokens.all().delete()
    assert not PushToken.objects.exists()


def test_the_gateway_may_name_dead_tokens(gateway):
    ann, bo = crowd(2)
    register(ann, "dead")
    register(bo, "not in this delivery")
    gateway.reply = json.dumps({"invalid_tokens": ["dead", "not in this delivery"]}).encode()
    win(ann)
    gateway.pushes()
    assert [one.token for one in PushToken.objects.all()] == ["not in this delivery"]


@pytest.mark.parametrize("secret", ["", "c2hvcnQ=", "not base64, though it is long enough to be a key", "é" * 40])
def test_a_webhook_needs_a_strong_secret(gateway, settings, secret):
    assert check_webhook_secret() == []
    settings.PUSH_WEBHOOK_SECRET = secret
    assert [error.id for error in check_webhook_secret()] == ["chat.E001"]


@pytest.fixture
def own_kinds():
    with kinds.KINDS.isolated():
        kinds.register("gifts.received_from_a_match", {"roses": IntegerField(help_text="How many.")}, push_priority=2)
        kinds.register("receipt", {}, mutable=False)
        forget_serializers()
        yield
    forget_serializers()


def forget_serializers():
    """They are built once, after start-up has registered every kind."""
    api_input._shared.cache_clear()
    api_input._shared_fields.cache_clear()


def test_an_apps_own_kind_is_pushed_and_muted_like_ours(gateway, own_kinds, monkeypatch):
    ann, gift = person(), "gifts.received_from_a_match"
    monkeypatch.setattr(deliver_pushes, "size", 1)
    win(ann)
    notify([ann.pk], gift, "1", {"roses": 3})
    assert [one["kind"] for one in gateway.pushes()] == [gift, "raffle_win"]
    assert ann.request("put", "notifications/settings/", {"muted": ["receipt"]}).status_code == 400
    assert ann.request("put", "notifications/settings/", {"muted": [gift]}).status_code == 200
    notify([ann.pk], gift, "2", {"roses": 4})
    assert (gateway.pushes(), inbox(ann)[0]["data"]) == ([], {"roses": 4})


def test_an_apps_own_kind_is_in_the_schema(own_kinds):
    shapes = SchemaGenerator().get_schema(public=True)["components"]["schemas"]
    data = shapes["NotificationData"]
    assert data["properties"]["roses"]["type"] == "integer"
    assert data["properties"]["roses"]["description"] == "With `gifts.received_from_a_match`: How many."
    assert "required" not in data
    kind = shapes["Notification"]["properties"]["kind"]
    assert {"receipt", "noon_batch", "raffle_win", "warning"} < set(kind["x-extensible-enum"])
    assert not {"enum", "$ref", "allOf"} & {*kind, *shapes["Change"]["properties"]["type"]}


def test_a_mute_ends_when_its_kind_is_gone_or_no_longer_mutable(gateway, own_kinds):
    ann = person()
    notifications.set_muted_kinds(ann.pk, ["gone", "receipt", "match"])
    assert ann.get("notifications/settings/") == {"muted": ["match"], "previews": True}
    notify([ann.pk], "receipt", "1", {})
    assert len(gateway.pushes()) == 1


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [("match", {}, "are named"), ("x" * 65, {}, "1 to 64"), ("gift", {"name": IntegerField()}, "another type")],
)
def test_a_kind_that_cannot_work_is_refused(name, fields, cause):
    with pytest.raises(ImproperlyConfigured, match=cause):
        kinds.register(name, fields)


def test_an_unregistered_kind_is_refused():
    with pytest.raises(ValueError, match="no kind of notification"):
        notify([], "gift", "1", {})


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("redis_is_up", [True, False])
def test_a_like_outside_a_transaction_is_pushed_and_needs_sql_only_without_redis(gateway, redis_down, redis_is_up):
    ann, bo = crowd(2)
    register(ann, "phone")
    with nullcontext() if redis_is_up else redis_down():
        bo.like(ann)
    assert DurableItem.objects.filter(job="push.deliver").count() == (0 if redis_is_up else 1)
    durable.restore_all()
    assert [(one["member"], one["kind"]) for one in gateway.pushes()] == [(ann.id, "like")]
