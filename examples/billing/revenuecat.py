"""The part of RevenueCat's REST API (version 1) that says what a customer has."""

from datetime import datetime
from urllib.parse import quote

import httpx
import msgspec

from cmb.config import environment as env

API_URL = env.web_url("REVENUECAT_API_URL", "https://api.revenuecat.com/v1")
API_KEY = env.text("REVENUECAT_API_KEY")
WEBHOOK_AUTHORIZATION = env.text("REVENUECAT_WEBHOOK_AUTHORIZATION")
ACCEPT_SANDBOX = env.flag("REVENUECAT_ACCEPT_SANDBOX")


class Entitlement(msgspec.Struct):
    product_identifier: str
    purchase_date: datetime
    expires_date: datetime | None
    grace_period_expires_date: datetime | None = None

    @property
    def until(self) -> datetime | None:
        """None is for good. Access goes on while the store retries a failed payment."""
        return self.expires_date and max(self.expires_date, self.grace_period_expires_date or self.expires_date)


class Transaction(msgspec.Struct):
    is_sandbox: bool = False


class Subscriber(msgspec.Struct):
    entitlements: dict[str, Entitlement]  # Expired ones too.
    subscriptions: dict[str, Transaction] = {}
    non_subscriptions: dict[str, list[Transaction]] = {}

    def is_sandbox(self, product: str) -> bool:
        if product in self.subscriptions:
            return self.subscriptions[product].is_sandbox
        bought = self.non_subscriptions.get(product, [])
        return bool(bought) and all(one.is_sandbox for one in bought)


class Customer(msgspec.Struct):
    request_date_ms: int
    subscriber: Subscriber


def fetch_customer(app_user_id: str) -> Customer:
    url = f"{API_URL}/subscribers/{quote(app_user_id, safe='')}"
    response = httpx.get(url, headers={"Authorization": f"Bearer {API_KEY}"}, timeout=10).raise_for_status()
    return msgspec.json.decode(response.content, type=Customer)
