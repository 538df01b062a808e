"""A stand-in for Apple on loopback: it publishes a key, and signs identity tokens with it."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

ISSUER = "https://issuer.example"
CLIENT_ID = "com.example.app"


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


class _Keys(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        key = jwt.algorithms.RSAAlgorithm.to_jwk(_key().public_key(), as_dict=True)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"keys": [key | {"kid": "only", "use": "sig"}]}).encode())

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def identity_providers() -> Iterator[dict[str, dict[str, Any]]]:
    """Yields a value for the setting IDENTITY_PROVIDERS."""
    with HTTPServer(("127.0.0.1", 0), _Keys) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stand_in = {
            "client_ids": [CLIENT_ID],
            "issuers": [ISSUER],
            "keys_url": f"http://127.0.0.1:{server.server_port}",
        }
        try:
            yield {"apple": stand_in, "google": stand_in}
        finally:
            server.shutdown()


def id_token(subject: str, email: str) -> str:
    claims = {"iss": ISSUER, "aud": CLIENT_ID, "exp": time.time() + 600, "email_verified": True}
    return jwt.encode(claims | {"sub": subject, "email": email}, _key(), "RS256", {"kid": "only"})
