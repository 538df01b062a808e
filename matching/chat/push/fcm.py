"""Firebase Cloud Messaging's HTTP v1 API. It has no batches: each push is a request."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

import httpx
import jwt
import msgspec

from matching.chat.push.service import (
    LIFETIME,
    Accepted,
    Dead,
    Delivery,
    Outcome,
    Refused,
    Retry,
    Service,
    retry_after,
    signing_key,
)

SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
# In seconds.
RENEW_BEFORE = 5 * 60
SHORTEST_WAIT = 10
WAIT_OVER_QUOTA = 60


class ServiceAccount(msgspec.Struct):
    project_id: Annotated[str, msgspec.Meta(pattern=r"\A[a-z0-9.:-]+\Z")]
    client_email: str
    private_key: str
    token_uri: Annotated[str, msgspec.Meta(pattern=r"\Ahttps?://[!-~]+\Z")]


class Grant(msgspec.Struct):
    access_token: str
    expires_in: int


class Violation(msgspec.Struct):
    field: str = ""


class Detail(msgspec.Struct, rename="camel"):
    error_code: str = ""
    field_violations: list[Violation] = []


class Failure(msgspec.Struct):
    message: str = ""
    status: str = ""
    details: list[Detail] = []

    @property
    def code(self) -> str:
        return next((detail.error_code for detail in self.details if detail.error_code), self.status)

    @property
    def blames_token(self) -> bool:
        """INVALID_ARGUMENT is also the answer to a bad message, and a bare 404 to a wrong project."""
        fields = {violation.field for detail in self.details for violation in detail.field_violations}
        malformed = "message.token" in fields or "not a valid FCM registration token" in self.message
        return self.code == "UNREGISTERED" or (self.code == "INVALID_ARGUMENT" and malformed)


class FailedReply(msgspec.Struct):
    error: Failure


class FCM(Service):
    variables = {"service_account": "CMB_FCM_SERVICE_ACCOUNT"}
    _access_token = ""
    _renew_at = 0.0

    def check(self) -> None:
        self._assertion()

    def clean_token(self, token: str) -> str:
        return token  # Google promises no format.

    def send(self, deliveries: Sequence[Delivery]) -> list[Outcome]:
        if time.time() >= self._renew_at and (failure := self._renew()):
            return [failure for _ in deliveries]
        replies = self.post_all([self._request(delivery) for delivery in deliveries])
        return [
            Retry(reply.reason, SHORTEST_WAIT) if isinstance(reply, Retry) else self._outcome(reply)
            for reply in replies
        ]

    @cached_property
    def _account(self) -> ServiceAccount:
        try:
            return msgspec.json.decode(self.options["service_account"], type=ServiceAccount)
        except ValueError as error:
            raise ValueError(
                f"CMB_FCM_SERVICE_ACCOUNT is not the text of a service account's JSON key: {error}."
            ) from None

    def _assertion(self) -> str:
        account, now = self._account, int(time.time())
        problem = "The private_key in CMB_FCM_SERVICE_ACCOUNT is not an RSA private key in PEM."
        claims = {"iss": account.client_email, "scope": SCOPE, "aud": account.token_uri, "iat": now, "exp": now + 3600}
        return jwt.encode(claims, signing_key(account.private_key, "RS256", problem=problem))

    def _renew(self) -> Retry | None:
        form = {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": self._assertion()}
        (reply,) = self.post_all([httpx.Request("POST", self._account.token_uri, data=form)])
        if isinstance(reply, Retry):
            return Retry(f"no access token: {reply.reason}", SHORTEST_WAIT)
        try:
            grant = msgspec.json.decode(reply.content, type=Grant)
        except ValueError:
            return Retry(f"no access token: {reply.status_code} {reply.text[:200]!r}", SHORTEST_WAIT)
        self._access_token, self._renew_at = grant.access_token, time.time() + grant.expires_in - RENEW_BEFORE
        return None

    def _request(self, delivery: Delivery) -> httpx.Request:
        push, seconds = delivery.push, int(LIFETIME.total_seconds())
        message = {
            "token": delivery.token,
            "notification": {"title": push.title, "body": push.body},
            # FCM takes only strings here.
            "data": push.payload | {"data": msgspec.json.encode(push.payload["data"]).decode()},
            "android": {
                "priority": "HIGH" if push.is_urgent else "NORMAL",
                "ttl": f"{seconds}s",
                "notification": {"tag": push.id},
            },
            "apns": {"headers": {"apns-collapse-id": push.id}, "payload": {"aps": {"sound": "default"}}},
        }
        url = f"{self.options['url']}/v1/projects/{self._account.project_id}/messages:send"
        return httpx.Request(
            "POST", url, headers={"authorization": f"Bearer {self._access_token}"}, json={"message": message}
        )

    def _outcome(self, reply: httpx.Response) -> Outcome:
        if reply.is_success:
            return Accepted()
        try:
            failure = msgspec.json.decode(reply.content, type=FailedReply).error
        except ValueError:  # Google's front end answers in HTML.
            failure = Failure()
        reason = f"{reply.status_code} {failure.code}"
        if failure.blames_token:
            return Dead()
        if reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
            return Retry(reason, max(WAIT_OVER_QUOTA, retry_after(reply)))
        if reply.is_server_error:
            return Retry(reason, max(SHORTEST_WAIT, retry_after(reply)))
        if reply.status_code == httpx.codes.UNAUTHORIZED and failure.code != "THIRD_PARTY_AUTH_ERROR":
            self._renew_at = 0
            return Retry(reason, SHORTEST_WAIT)
        return Refused(reason)
