"""Stand-ins for the push services, on loopback. Each notes in `broken` the documented rules that we break."""

import json
import socketserver
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs

import h2.config
import h2.connection
import h2.events
import http_ece
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

EC_KEY = ec.generate_private_key(ec.SECP256R1())
RSA_KEY = rsa.generate_private_key(65537, 2048)
LARGEST_PAYLOAD = 4096


def pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


def verified(token, public_key, algorithm, **options):
    text = public_key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    return jwt.decode(token, jwt.Key.load(text.decode(), algorithm), **options)


class Http1(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status, headers, reply = self.server.respond(self.path, self.headers, body)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Http2(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.connections += 1
        connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="ascii"))
        connection.initiate_connection()
        requests = {}
        while received := self.request.recv(65536):
            for event in connection.receive_data(received):
                if isinstance(event, h2.events.RequestReceived):
                    requests[event.stream_id] = dict(event.headers), bytearray()
                elif isinstance(event, h2.events.DataReceived):
                    requests[event.stream_id][1].extend(event.data)
                    connection.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, h2.events.StreamEnded):
                    headers, body = requests.pop(event.stream_id)
                    status, _, reply = self.server.respond(headers[":path"], headers, bytes(body))
                    connection.send_headers(event.stream_id, [(":status", str(status))])
                    connection.send_data(event.stream_id, reply, end_stream=True)
            self.request.sendall(connection.data_to_send())


class StandIn(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    handler = Http1

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections = self.requests = 0
        self.delivered, self.broken, self.credentials = [], [], []
        self.failures = {}  # By device token: (status, body) or (status, body, headers).

    def respond(self, path, headers, body):
        self.requests += 1
        try:
            status, reply, *more = self.answer(path, headers, body)
        except Exception as error:
            self.broken.append(repr(error))
            return 400, {}, b"{}"
        return status, more[0] if more else {}, json.dumps(reply).encode()

    def take(self, token, message):
        if token not in self.failures:
            self.delivered.append(message)
        return self.failures.get(token, (200, {}))


class APNs(StandIn):
    handler = Http2

    def options(self):
        names = {"team_id": "TEAM456789", "key_id": "KEY4567890", "topic": "com.example.dating"}
        return names | {"url": self.url, "private_key": pem(EC_KEY)}

    def token(self, number):
        return f"{number:064x}"

    def answer(self, path, headers, body):
        token = headers["authorization"].removeprefix("bearer ")
        claims = verified(token, EC_KEY.public_key(), "ES256", issuer="TEAM456789")
        assert jwt.get_unverified_header(token)["kid"] == "KEY4567890"
        assert time.time() - claims["iat"] < 3600, "ExpiredProviderToken"
        if not self.credentials or self.credentials[-1][0] != token:
            assert not self.credentials or time.time() - self.credentials[-1][1] >= 1200, "TooManyProviderTokenUpdates"
            self.credentials.append((token, time.time()))
        assert (headers["apns-topic"], headers["apns-push-type"]) == ("com.example.dating", "alert")
        assert len(body) <= LARGEST_PAYLOAD
        message = json.loads(body)
        return self.take(path.removeprefix("/3/device/"), message.pop("aps")["alert"] | message)


class FCM(StandIn):
    def options(self):
        account = {"project_id": "invented", "client_email": "push@example.com", "token_uri": f"{self.url}/token"}
        return {"url": self.url, "service_account": json.dumps(account | {"private_key": pem(RSA_KEY)})}

    def token(self, number):
        return f"fcm:{number}"

    def answer(self, path, headers, body):
        if path == "/token":
            form = parse_qs(body.decode())
            assert form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
            claims = verified(form["assertion"][0], RSA_KEY.public_key(), "RS256", audience=f"{self.url}/token")
            assert claims["scope"] == "https://www.googleapis.com/auth/firebase.messaging"
            assert claims["exp"] - claims["iat"] <= 3600
            self.credentials.append(time.time())
            return 200, {"access_token": str(len(self.credentials) - 1), "expires_in": 3599}
        assert path == "/v1/projects/invented/messages:send"
        assert time.time() - self.credentials[int(headers["authorization"].removeprefix("Bearer "))] < 3599
        message = json.loads(body)["message"]
        shown = message["notification"] | message["data"]
        assert sum(len((key + value).encode()) for key, value in shown.items()) <= LARGEST_PAYLOAD
        return self.take(message["token"], shown | {"data": json.loads(shown["data"])})


class Expo(StandIn):
    outage = None

    def __init__(self):
        super().__init__()
        self.receipts, self.arrivals = {}, []

    def options(self):
        return {"url": self.url, "access_token": "invented"}

    def token(self, number):
        return f"ExponentPushToken[{number}]"

    def answer(self, path, headers, body):
        assert headers["authorization"] == "Bearer invented"
        sent = json.loads(body)
        if self.outage:
            return self.outage
        if path == "/--/api/v2/push/getReceipts":
            assert len(sent["ids"]) <= 1000, "PUSH_TOO_MANY_RECEIPTS"
            return 200, {"data": {one: self.receipts[one] for one in sent["ids"] if one in self.receipts}}
        assert path == "/--/api/v2/push/send"
        assert len(sent) <= 100, "PUSH_TOO_MANY_NOTIFICATIONS"
        self.arrivals += [time.monotonic()] * len(sent)
        assert sum(at > time.monotonic() - 1 for at in self.arrivals) <= 600, "TOO_MANY_REQUESTS"
        projects = {}
        for one in sent:
            projects.setdefault("@other/app" if "other" in one["to"] else "@our/app", []).append(one["to"])
        if len(projects) > 1:
            return 400, {"errors": [{"code": "PUSH_TOO_MANY_EXPERIENCE_IDS", "details": projects}]}
        return 200, {"data": [self.ticket(one) for one in sent]}

    def ticket(self, message):
        assert len(json.dumps(message, ensure_ascii=False).encode()) <= LARGEST_PAYLOAD
        if error := self.failures.get(message["to"]):
            return {"status": "error", "details": {"error": error}}
        self.delivered.append({"title": message["title"], "body": message["body"], **message["data"]})
        return {"status": "ok", "id": f"ticket-{len(self.delivered)}"}


class Web(StandIn):
    browser_key, auth = ec.generate_private_key(ec.SECP256R1()), b"sixteen invented"

    def options(self):
        return {"private_key": pem(EC_KEY), "subject": "mailto:ops@example.com", "origins": [self.url]}

    def token(self, number, endpoint=None):
        form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        point = self.browser_key.public_key().public_bytes(*form)
        keys = {"p256dh": urlsafe_base64_encode(point), "auth": urlsafe_base64_encode(self.auth)}
        return json.dumps({"endpoint": endpoint or f"{self.url}/{number}", "expirationTime": None, "keys": keys})

    def answer(self, path, headers, body):
        token, self.public_key = headers["authorization"].removeprefix("vapid t=").split(", k=")
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), urlsafe_base64_decode(self.public_key))
        claims = verified(token, key, "ES256", audience=self.url, subject="mailto:ops@example.com")
        assert claims["exp"] - time.time() <= 24 * 3600
        if token not in self.credentials:
            self.credentials.append(token)
        assert (headers["content-encoding"], headers["ttl"].isdecimal()) == ("aes128gcm", True)
        assert len(body) <= LARGEST_PAYLOAD
        message = json.loads(http_ece.decrypt(body, private_key=self.browser_key, auth_secret=self.auth))
        return self.take(self.token(path[1:]), message)


@contextmanager
def running(**kinds):
    with ExitStack() as stack:
        servers = {name: stack.enter_context(kind()) for name, kind in kinds.items()}
        for server in servers.values():
            threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
            stack.callback(server.shutdown)
        yield servers
