"""A receiver of webhooks, on the loopback interface."""

import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from cmb.queue.worker import run_until_empty

KEY = b"an invented key of thirty-two b."
SECRET = "whsec_" + base64.b64encode(KEY).decode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass


class Receiver(HTTPServer):
    status, reply = 200, b"ok"

    @classmethod
    @contextmanager
    def running(cls):
        with cls(("127.0.0.1", 0), Handler) as server:
            server.url, server.received = f"http://127.0.0.1:{server.server_port}/hook", []
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            yield server
            server.shutdown()

    def bodies(self, queue):
        """Run the queue, and return what arrived meanwhile."""
        self.received = []
        run_until_empty([queue], strict=False)
        return [json.loads(body) for _, body in self.received]
