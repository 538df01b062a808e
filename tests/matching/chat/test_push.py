import json
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from cmb import settings as shipped
from cmb.queue.models import DurableItem
from cmb.queue.registry import JOBS
from cmb.queue.worker import run_until_empty
from matching.chat.checks import check_push_credentials
from matching.chat.live import receipts
from matching.chat.models import ChangeCounter, PushToken
from matching.chat.notifications import notify
from matching.chat.push import pending, services
from matching.chat.push.web import WebPush
from tests.matching.chat import push_services as stand_ins
from tests.matching.chat.talking import say
from tests.people import Person, crowd, matched_pair, person
from tests.receiver import SECRET, Receiver

pytestmark = pytest.mark.usefixtures("town")
each_service = pytest.mark.parametrize("name", list(services.SERVICES))


@pytest.fixture
def servers(settings, monkeypatch):
    monkeypatch.setattr(pending, "TIME_TO_ACKNOWLEDGE", timedelta(hours=1))  # So that only `run_early` ends it.
    with stand_ins.running(apns=stand_ins.APNs, fcm=stand_ins.FCM, expo=stand_ins.Expo, web=stand_ins.Web) as running:
        settings.PUSH_SERVICES = {name: server.options() for name, server in running.items()}
        services.configured.cache_clear()
        yield running
        for service in services.configured().values():
            service.close()
        services.configured.cache_clear()
    assert [server.broken for server in running.values()] == [[]] * 4


def put_token(member, name, token):
    return member.request("put", "notifications/push-token/", {"service": name, "token": token})


def add_device(member, name, token):
    assert put_token(Person(member.profile), name, token).status_code == 204
    return token


def win(member, key="spring", prize="Tea"):
    notify([member.pk], "raffle_win", key, {"raffle": key, "prize": prize})
    run_until_empty(["push"])


def waiting(job):
    return list(DurableItem.objects.filter(job=job))


def run_early(job):
    """Redis keeps its own time, so the items that wait there are handed over directly."""
    rows = waiting(job)
    DurableItem.objects.filter(job=job).delete()
    JOBS[job]([row.item for row in rows])


def seconds_to_retry(name):
    (row,) = waiting(f"push.{name}")
    return (row.due_at - row.created_at).total_seconds()


def fcm_error(code, **more):
    return {"error": {"details": [{"errorCode": code}, more]}}


def test_a_message_reaches_every_service_with_or_without_its_preview(servers):
    ann, bo, match = matched_pair()
    run_until_empty(["push"])
    for name, server in servers.items():
        add_device(bo, name, server.token(1))
    for previews, title, body in ((True, "Invented", "Tea {name}?"), (False, "cmb", "You have a new message.")):
        bo.request("put", "notifications/settings/", {"muted": [], "previews": previews})
        assert bo.request("put", "notifications/settings/", {"muted": []}).json()["previews"] is previews
        say(ann, match, "Tea {name}?")
        run_until_empty(["push"])
        for name in servers:
            run_early(f"push.{name}")
        entry = bo.get("notifications/")["results"][0]
        data = {key: value for key, value in entry["data"].items() if previews or key not in ("name", "preview")}
        for server in servers.values():
            assert server.delivered == [
                {"title": title, "body": body, "id": entry["id"], "kind": "message", "data": data}
            ]
            server.delivered.clear()
    assert bo.get("notifications/web-push-key/") == {"key": servers["web"].public_key}


def test_what_a_stream_has_acknowledged_is_not_pushed(servers):
    ann, bo, match = matched_pair()
    run_until_empty(["push"])
    add_device(bo, "apns", servers["apns"].token(1))
    for text in ("On the stream", "After the app closed"):
        say(ann, match, text)
        run_until_empty(["push"])
        if text == "On the stream":
            receipts.store({bo.pk: ChangeCounter.objects.get(pk=bo.pk).last})
        run_early("push.apns")
    assert [one["body"] for one in servers["apns"].delivered] == ["After the app closed"]


@pytest.mark.thorough
@pytest.mark.parametrize("prize", ["\x01" * 5000, "🎁" * 360, '"' * 700], ids=["escapes", "emoji", "quotes"])
def test_no_text_makes_a_push_too_large(servers, prize):
    ann = person()
    for name, server in servers.items():
        add_device(ann, name, server.token(1))
    win(ann, prize=prize)
    assert [len(server.delivered) for server in servers.values()] == [1] * 4


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["apns", "expo"])
def test_many_pushes_keep_to_the_batch_size_and_one_connection(servers, name):
    ann, server = person(), servers[name]
    for number in range(10):
        add_device(ann, name, server.token(number))
    for key in range(21):
        notify([ann.pk], "noon_batch", str(key), {})
    run_until_empty(["push"])
    assert len(server.delivered) == 210
    assert server.connections == 1 if name == "apns" else server.requests == 3


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "credentials"), [("apns", 3), ("fcm", 3), ("web", 2)])
def test_credentials_are_reused_and_renewed_in_time(servers, name, credentials):
    ann, server, start = person(), servers[name], timezone.now()
    add_device(ann, name, server.token(1))
    for minutes in (0, 10, 30, 61, 70, 13 * 60):
        with time_machine.travel(start + timedelta(minutes=minutes)):
            win(ann, str(minutes))
    assert (len(server.delivered), len(server.credentials)) == (6, credentials)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "failure", "wait"),
    [
        ("apns", (503, {"reason": "ServiceUnavailable"}), 900),
        ("apns", (429, {"reason": "TooManyRequests"}), 60),
        ("apns", (403, {"reason": "ExpiredProviderToken"}), 60),
        ("fcm", (429, fcm_error("QUOTA_EXCEEDED")), 60),
        ("fcm", (503, "<html>", {"retry-after": "120"}), 120),
        ("fcm", (401, {"error": {"status": "UNAUTHENTICATED"}}), 10),
        ("expo", "MessageRateExceeded", 5),
        ("web", (429, {}, {"retry-after": "30"}), 30),
    ],
)
def test_a_failure_backs_off_and_repeats_no_other_push(servers, name, failure, wait):
    ann, failing = person(), servers[name]
    for other, server in servers.items():
        add_device(ann, other, server.token(1))
    failing.failures[add_device(ann, name, failing.token(2))] = failure
    win(ann)
    assert wait <= seconds_to_retry(name) <= wait * 1.25
    run_early(f"push.{name}")
    assert wait * 2 <= seconds_to_retry(name) <= wait * 2.5
    failing.failures.clear()
    run_early(f"push.{name}")
    assert {other: len(server.delivered) for other, server in servers.items()} == dict.fromkeys(servers, 1) | {name: 2}
    assert not waiting(f"push.{name}")


@each_service
def test_a_service_that_hangs_up_is_tried_again_for_a_day(servers, name):
    ann, server = person(), servers[name]
    server.verify_request = lambda *_: False
    add_device(ann, name, server.token(1))
    win(ann)
    assert seconds_to_retry(name) >= 5
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        run_early(f"push.{name}")
    assert (waiting(f"push.{name}"), PushToken.objects.count()) == ([], 1)


@pytest.mark.parametrize("meanwhile", ["read", "another account"])
def test_a_retry_respects_what_happened_since(servers, meanwhile):
    (ann, bo), expo = crowd(2), servers["expo"]
    add_device(ann, "expo", expo.token(1))
    expo.outage = 429, {"errors": [{"code": "TOO_MANY_REQUESTS"}]}
    win(ann)
    assert waiting("push.expo")
    expo.outage = None
    ann.post("notifications/read/") if meanwhile == "read" else add_device(bo, "expo", expo.token(1))
    run_early("push.expo")
    assert expo.delivered == []


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "failure", "kept"),
    [
        ("apns", (400, {"reason": "BadDeviceToken"}), True),
        ("fcm", (404, fcm_error("UNREGISTERED")), False),
        ("fcm", (400, fcm_error("INVALID_ARGUMENT", fieldViolations=[{"field": "message.token"}])), False),
        ("fcm", (400, fcm_error("INVALID_ARGUMENT", fieldViolations=[{"field": "message.data"}])), True),
        ("fcm", (403, fcm_error("SENDER_ID_MISMATCH")), True),
        ("fcm", (404, {"error": {"status": "NOT_FOUND"}}), True),
        ("expo", "DeviceNotRegistered", False),
        ("expo", "InvalidCredentials", True),
        ("web", (404, {}), False),
        ("web", (410, {}), False),
        ("web", (403, {}), True),
    ],
)
def test_only_a_dead_token_is_dropped(servers, name, failure, kept):
    ann, server = person(), servers[name]
    server.failures[add_device(ann, name, server.token(1))] = failure
    win(ann)
    assert (PushToken.objects.exists(), waiting(f"push.{name}")) == (kept, [])


def test_a_token_registered_after_apples_timestamp_is_kept(servers):
    ann, apns, died = person(), servers["apns"], timezone.now() - timedelta(hours=1)
    tokens = [add_device(ann, "apns", apns.token(number)) for number in range(3)]
    PushToken.objects.filter(token=tokens[0]).update(registered_at=died - timedelta(seconds=1))
    PushToken.objects.filter(token=tokens[1]).update(registered_at=None)
    apns.failures = dict.fromkeys(tokens, (410, {"reason": "Unregistered", "timestamp": int(died.timestamp() * 1000)}))
    win(ann)
    assert [one.token for one in PushToken.objects.all()] == tokens[2:]


def test_expos_receipts_drop_dead_tokens_and_late_ones_are_asked_for_again(servers):
    ann, expo = person(), servers["expo"]
    tokens = [add_device(ann, "expo", expo.token(number)) for number in range(3)]
    win(ann)
    assert seconds_to_receipts() == {900}
    expo.receipts["ticket-1"] = {"status": "error", "details": {"error": "DeviceNotRegistered"}}
    expo.receipts["ticket-2"] = {"status": "ok"}
    run_early("push.expo_receipts")
    assert sorted(one.token for one in PushToken.objects.all()) == tokens[1:]
    assert [json.loads(row.item)[0] for row in waiting("push.expo_receipts")] == ["ticket-3"]


def seconds_to_receipts():
    return {(row.due_at - row.created_at).total_seconds() for row in waiting("push.expo_receipts")}


def test_a_token_of_another_expo_project_stops_no_push(servers):
    ann, expo = person(), servers["expo"]
    for name in (1, "other", 2):
        add_device(ann, "expo", expo.token(name))
    win(ann)
    assert len(expo.delivered) == 3


def test_only_a_known_web_push_service_is_called(servers):
    ann, web = person(), servers["web"]
    with stand_ins.running(elsewhere=stand_ins.Web) as running:
        elsewhere = running["elsewhere"]
        for endpoint in (f"{elsewhere.url}/1", f"{web.url}@{elsewhere.url.removeprefix('http://')}/1"):
            reply = put_token(ann, "web", web.token(1, endpoint))
            assert (reply.status_code, "known push service" in reply.text) == (400, True)
        add_device(ann, "web", web.token(1))
        PushToken.objects.update(token=elsewhere.token(1))  # As if stored before Web Push was set up.
        web.failures[add_device(ann, "web", web.token(2))] = 307, {}, {"location": f"{elsewhere.url}/1"}
        win(ann)
    assert (web.requests, elsewhere.requests) == (1, 0)


@pytest.mark.parametrize(
    ("endpoint", "known"),
    [
        ("https://fcm.googleapis.com/fcm/send/a:b", True),
        ("https://updates.push.services.mozilla.com/wpush/v2/a", True),
        ("https://web.push.apple.com/a", True),
        ("https://wns2-par02p.notify.windows.com/w/?token=a%2b", True),
        ("http://fcm.googleapis.com/a", False),
        ("https://fcm.googleapis.com:8443/a", False),
        ("https://fcm.googleapis.com.example.invalid/a", False),
        ("https://fcm.googleapis.com@example.invalid/a", False),
        *((f"https://example.invalid{mark}.push.apple.com/a", False) for mark in "/?#\\"),
    ],
)
def test_which_endpoints_are_known(endpoint, known):
    """It only parses: nothing is sent."""
    service = WebPush(shipped.PUSH_SERVICES["web"])
    with stand_ins.Web() as web:
        token = web.token(1, endpoint)
    if known:
        assert json.loads(service.clean_token(token))["endpoint"] == endpoint
    else:
        with pytest.raises(ValueError, match="known push service"):
            service.clean_token(token)


def test_a_token_is_checked_and_has_one_owner_however_it_is_spelled(servers):
    ann, bo = crowd(2)
    web = servers["web"].token(1)
    for name, token in (("apns", "../a"), ("expo", "a"), ("web", "a"), ("web", web.replace('"B', '"A'))):
        assert put_token(ann, name, token).status_code == 400
    for name, first, second in (("apns", "AB", "ab"), ("web", web, web.replace(" ", ""))):
        add_device(ann, name, first)
        add_device(bo, name, second)
    assert list(PushToken.objects.values_list("api_token__profile", flat=True)) == [bo.pk] * 2


def test_the_webhook_gets_the_other_devices_and_its_outage_repeats_nothing(servers, settings):
    settings.PUSH_SERVICES["fcm"]["service_account"] = ""
    services.configured.cache_clear()
    ann = person()
    for name in ("apns", "fcm"):
        add_device(ann, name, servers[name].token(1))
    with Receiver.running() as gateway:
        settings.PUSH_WEBHOOK_URL, settings.PUSH_WEBHOOK_SECRET, gateway.status = gateway.url, SECRET, 500
        notify([ann.pk], "noon_batch", "today", {})
        (body,) = gateway.bodies("push")
        gateway.status = 200
        run_early("push.deliver")
        run_until_empty(["push"])
    assert body["notifications"][0]["devices"] == [{"service": "fcm", "token": "fcm:1"}]
    assert (len(servers["apns"].delivered), servers["fcm"].requests) == (1, 0)


def test_without_credentials_there_is_no_web_push_key():
    assert person().get("notifications/web-push-key/") == {"key": None}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("apns", "topic", ""),
        ("apns", "key_id", "AuthKey_KEY4567890.p8"),
        ("apns", "private_key", stand_ins.pem(stand_ins.RSA_KEY)),
        ("fcm", "service_account", "account.json"),
        ("fcm", "service_account", '{"project_info": {}}'),
        ("expo", "access_token", "Bearer invented"),
        ("web", "private_key", "not a key"),
        ("web", "subject", "ops@example.com"),
    ],
    ids=lambda value: value[:15],
)
def test_bad_credentials_stop_start_up(servers, settings, name, option, value):
    assert check_push_credentials() == []
    settings.PUSH_SERVICES[name][option] = value
    services.configured.cache_clear()
    (error,) = check_push_credentials()
    assert services.SERVICES[name].variables[option] in error.msg
