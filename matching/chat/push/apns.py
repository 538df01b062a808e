"""The Apple Push Notification service: a request for each push, all on one HTTP/2 connection."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

import httpx
import jwt
import msgspec

from matching.chat.push.service import LIFETIME, Accepted, Dead, Delivery, Outcome, Refused, Retry, Service, signing_key

# In seconds. Apple refuses a provider token after an hour, and a new one within 20 minutes of the last.
RENEW_AFTER = 40 * 60
EARLIEST_RENEWAL = 20 * 60
WAIT_AFTER_SERVER_ERROR = 15 * 60
WAIT_AFTER_REFUSAL = 60


class Failure(msgspec.Struct):
    reason: str = ""
    timestamp: int | None = None
    """When the token stopped working, in milliseconds."""


class APNs(Service):
    variables = {
        "team_id": "CMB_APNS_TEAM_ID",
        "key_id": "CMB_APNS_KEY_ID",
        "private_key": "CMB_APNS_PRIVATE_KEY",
        "topic": "CMB_APNS_TOPIC",
    }
    allows_http1 = False
    _provider_token = ""
    _issued_at = 0

    def check(self) -> None:
        for name in ("team_id", "key_id"):
            if not re.fullmatch(r"[A-Z0-9]{10}", self.options[name]):
                raise ValueError(f"{self.variables[name]} is not 10 capital letters and digits.")
        if not re.fullmatch(r"[A-Za-z0-9.-]+", self.options["topic"]):
            raise ValueError("CMB_APNS_TOPIC is not a bundle id, such as com.example.dating.")
        self._renew()

    def clean_token(self, token: str) -> str:
        if not re.fullmatch(r"(?:[0-9a-fA-F]{2})+", token):
            raise ValueError("Send the bytes of the APNs device token in hexadecimal.")
        return token.lower()

    def send(self, deliveries: Sequence[Delivery]) -> list[Outcome]:
        if time.time() - self._issued_at >= RENEW_AFTER:
            self._renew()
        replies = self.post_all([self._request(delivery) for delivery in deliveries])
        return [reply if isinstance(reply, Retry) else self._outcome(reply) for reply in replies]

    @cached_property
    def _key(self) -> jwt.Key:
        problem = "CMB_APNS_PRIVATE_KEY is not the text of a .p8 file: a P-256 private key in PEM."
        return signing_key(self.options["private_key"], "ES256", problem=problem)

    def _renew(self) -> None:
        now = int(time.time())
        claims = {"iss": self.options["team_id"], "iat": now}
        self._provider_token = jwt.encode(claims, self._key, headers={"kid": self.options["key_id"]})
        self._issued_at = now

    def _request(self, delivery: Delivery) -> httpx.Request:
        push = delivery.push
        aps = {"alert": {"title": push.title, "body": push.body}, "sound": "default"}
        headers = {
            "authorization": f"bearer {self._provider_token}",
            "apns-topic": self.options["topic"],
            "apns-push-type": "alert",
            "apns-priority": "10" if push.is_urgent else "5",
            "apns-expiration": str(int((push.created_at + LIFETIME).timestamp())),
            "apns-collapse-id": push.id,
        }
        url = f"{self.options['url']}/3/device/{delivery.token}"
        return httpx.Request("POST", url, headers=headers, content=msgspec.json.encode({"aps": aps, **push.payload}))

    def _outcome(self, reply: httpx.Response) -> Outcome:
        if reply.is_success:
            return Accepted()
        try:
            failure = msgspec.json.decode(reply.content, type=Failure)
        except ValueError:
            failure = Failure()
        reason = f"{reply.status_code} {failure.reason}"
        if reply.status_code == httpx.codes.GONE:
            return Dead(datetime.fromtimestamp(failure.timestamp / 1000, UTC) if failure.timestamp else None)
        if reply.is_server_error:
            return Retry(reason, WAIT_AFTER_SERVER_ERROR)
        if failure.reason == "ExpiredProviderToken" and time.time() - self._issued_at >= EARLIEST_RENEWAL:
            self._renew()
        if failure.reason == "IdleTimeout" or (reply.status_code in (403, 429) and failure.reason != "Forbidden"):
            return Retry(reason, WAIT_AFTER_REFUSAL)
        # BadDeviceToken too. Every good token gets it while CMB_APNS_SANDBOX is wrong, so it must not delete them.
        return Refused(reason)
