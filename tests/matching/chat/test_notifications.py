import base64
import hmac
import json
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from cmb.queue import durable
from cmb.queue.models import DurableItem
from cmb.queue.worker import run_until_empty
from matching.chat import notifications
from matching.chat.checks import check_webhook_secret
from matching.chat.jobs import deliver_pushes
from matching.chat.models import Notification, PushToken
from matching.chat.notifications import notify
from matching.safety import sanctions
from tests.matching.chat.talking import say
from tests.people import Person, crowd, ids, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")

KEY = b"an invented key of thirty-two b."


class Gateway(HTTPServer):
    status, reply = 200, b"ok"

    def pushes(self):
        """Run the queue, and return what arrived meanwhile."""
        self.received = []
        run_until_empty(["push"], strict=False)
        return [one for _, body in self.received for one in json.loads(body)["notifications"]]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway(settings):
    with Gateway(("127.0.0.1", 0), Handler) as server:
        settings.PUSH_WEBHOOK_URL = f"http://127.0.0.1:{server.server_port}/push"
        settings.PUSH_WEBHOOK_SECRET = "whsec_" + base64.b64encode(KEY).decode()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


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
    assert pushed | {"read": False} == inbox(ann)[0] | {"member": ann.id, "devices": devices}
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
    assert ann.get("notifications/settings/") == {"muted": ["noon_batch"]}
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
