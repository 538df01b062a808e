"""Run by test_revenuecat.py in a process that has the example app installed. The replies follow RevenueCat's docs."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from django.core.management import call_command
from django.test import Client

from billing import revenuecat
from matching.people.models import Plan
from tests.people import crowd

customers = {}
PAST, SOON, LATER = "2020-01-01T00:00:00Z", "2090-01-01T00:00:00Z", "2090-02-01T00:00:00Z"


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Authorization"] == "Bearer sk_invented" else 401)
        self.end_headers()
        subscriber = customers.get(self.path.removeprefix("/v1/subscribers/"), {"entitlements": {}})
        self.wfile.write(json.dumps({"request_date_ms": int(time.time() * 1000), "subscriber": subscriber}).encode())


def owning(expires, grace=None, sandbox=False):
    dates = {"purchase_date": PAST, "expires_date": expires, "grace_period_expires_date": grace}
    return {
        "entitlements": {"plus": {"product_identifier": "monthly", **dates}},
        "subscriptions": {"monthly": {"is_sandbox": sandbox, **dates}},
    }


def deliver(authorization="invented", **event):
    body, headers = {"api_version": "1.0", "event": event}, {"Authorization": authorization}
    status = Client().post("/billing/revenuecat/", body, "application/json", headers=headers).status_code
    call_command("worker", "--until-empty", "--queue", "default")
    return status


def plan_of(member):
    plan = member.get("me/")["plan"]
    return plan and (plan["key"], plan["until"])


def main():
    server = HTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    revenuecat.API_URL = f"http://127.0.0.1:{server.server_port}/v1"
    call_command("makemigrations", "billing", "--check")
    Plan.objects.bulk_create([Plan(key="plus", name="Plus"), Plan(key="trial", name="Trial")])
    ada, bea = crowd(2)

    customers[ada.id] = owning(SOON, sandbox=True)
    assert deliver(type="INITIAL_PURCHASE", app_user_id=ada.id) == 200
    customers[ada.id] = owning(SOON)
    assert deliver("wrong", type="INITIAL_PURCHASE", app_user_id=ada.id) == 401
    assert deliver(type="TEST", app_user_id="$RCAnonymousID:8069") == 200
    assert plan_of(ada)[0] == "trial"

    deliver(type="EXPIRATION", app_user_id="$RCAnonymousID:8069", aliases=[ada.id])  # A late one.
    assert plan_of(ada) == ("plus", SOON)
    customers[ada.id] = owning(SOON, grace=LATER)
    deliver(type="BILLING_ISSUE", app_user_id=ada.id)
    assert plan_of(ada) == ("plus", LATER)

    customers[bea.id] = customers.pop(ada.id)
    deliver(type="TRANSFER", transferred_from=[ada.id], transferred_to=[bea.id])
    assert (plan_of(ada), plan_of(bea)) == (None, ("plus", LATER))
    assert (ada.get("purchases/"), bea.get("purchases/")[0]["product"]) == ([], "monthly")
    customers[bea.id] = owning(PAST)
    deliver(type="CANCELLATION", cancel_reason="CUSTOMER_SUPPORT", app_user_id=bea.id)
    assert plan_of(bea) is None
