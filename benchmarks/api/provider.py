"""A stand-in for Apple and Google on loopback, after their documentation.

It publishes a key and signs tokens with it, and has Apple's endpoints that exchange a code and revoke a token.
"""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

ISSUERS = {"apple": "https://apple.example", "google": "https://google.example"}
CLIENT_ID = "com.example.app"
TEAM_ID, KEY_ID = "TEAM123456", "KEY1234567"
LONGEST_SECRET_SECONDS = 15_777_000
CODE_SECONDS = 300


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


class StandIn(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.developer_key = ec.generate_private_key(ec.SECP256R1())
        self.down = False
        self.key_fetches = 0
        self.codes: dict[str, tuple[str, str | None, float]] = {}
        self.refresh_tokens: dict[str, str] = {}
        self.revoked: list[str] = []  # Subjects.

    def settings(self) -> dict[str, dict[str, Any]]:
        """A value for the setting IDENTITY_PROVIDERS."""
        url = f"http://127.0.0.1:{self.server_port}/auth"
        pem = self.developer_key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        providers: dict[str, dict[str, Any]] = {
            name: {"client_ids": ["com.example.web", CLIENT_ID], "issuers": [issuer], "keys_url": f"{url}/keys"}
            for name, issuer in ISSUERS.items()
        }
        providers["apple"] |= {"token_url": f"{url}/token", "revoke_url": f"{url}/revoke"}
        providers["apple"] |= {"team_id": TEAM_ID, "key_id": KEY_ID, "private_key": pem.decode()}
        return providers

    def authorization_code(self, subject: str, redirect_uri: str | None = None) -> str:
        code = secrets.token_hex()
        self.codes[code] = subject, redirect_uri, time.time() + CODE_SECONDS
        return code

    def answer(self, path: str, form: dict[str, str]) -> tuple[int, dict[str, Any] | None]:
        if not self._is_client(form):
            return 400, {"error": "invalid_client"}
        if path == "/auth/revoke" and form.get("token_type_hint") == "refresh_token":
            if subject := self.refresh_tokens.pop(form["token"], None):
                self.revoked.append(subject)
            return 200, None  # For an unknown token too.
        if path != "/auth/token" or form.get("grant_type") != "authorization_code":
            return 400, {"error": "invalid_request"}
        subject, redirect_uri, expires = self.codes.pop(form["code"], ("", None, 0))
        if expires < time.time() or redirect_uri != form.get("redirect_uri"):
            return 400, {"error": "invalid_grant"}
        token = secrets.token_hex()
        self.refresh_tokens[token] = subject
        access = {"access_token": secrets.token_hex(), "token_type": "Bearer", "expires_in": 3600}
        return 200, access | {"refresh_token": token, "id_token": id_token(subject, None)}

    def _is_client(self, form: dict[str, str]) -> bool:
        try:
            secret = jwt.decode_complete(
                form.get("client_secret", ""),
                jwt.Key.load(self.developer_key.public_key(), "ES256"),
                ["ES256"],
                {"require": ["iat", "exp", "sub"]},
                audience=ISSUERS["apple"],
                issuer=TEAM_ID,
                subject=CLIENT_ID,
            )
        except jwt.PyJWTError:
            return False
        in_time = secret["payload"]["exp"] <= time.time() + LONGEST_SECRET_SECONDS
        return bool(in_time and secret["header"].get("kid") == KEY_ID and form.get("client_id") == CLIENT_ID)


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_GET(self) -> None:
        self.server.key_fetches += 1
        key = jwt.algorithms.RSAAlgorithm.to_jwk(_key().public_key(), as_dict=True)
        self._reply(503 if self.server.down else 200, {"keys": [key | {"kid": "only", "use": "sig"}]})

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._reply(*((503, None) if self.server.down else self.server.answer(self.path, form)))

    def _reply(self, status: int, body: dict[str, Any] | None) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def stand_in() -> Iterator[StandIn]:
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def identity_providers() -> Iterator[dict[str, dict[str, Any]]]:
    with stand_in() as server:
        yield server.settings()


def signed(provider: str, *, key: Any = "", algorithm: str = "RS256", kid: str = "only", **changes: Any) -> str:
    """A claim given as None is left out."""
    claims = {"iss": ISSUERS[provider], "aud": CLIENT_ID, "iat": int(time.time()), "jti": secrets.token_hex(8)}
    given = {name: value for name, value in (claims | changes).items() if value is not None}
    signing_key: Any = None if key is None else jwt.Key.load(key or _key(), algorithm)
    return jwt.encode(given, signing_key, algorithm, {"kid": kid})


def id_token(subject: str, email: str | None, provider: str = "apple", **changes: Any) -> str:
    claims: dict[str, Any] = {"sub": subject, "email": email, "email_verified": "true", "exp": time.time() + 600}
    return signed(provider, **(claims | changes))


def notification(kind: str, subject: str, **changes: Any) -> str:
    event = {"type": kind, "sub": subject, "event_time": int(time.time() * 1000)}
    return signed("apple", **({"events": json.dumps(event)} | changes))
