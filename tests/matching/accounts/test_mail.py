import socketserver
import threading

import pytest

from cmb.queue.worker import run_until_empty
from matching.accounts import checks
from matching.accounts.jobs import send_code
from tests.matching.accounts.visitor import EMAIL, post


@pytest.fixture
def smtp(town, settings):
    """A stand-in mail server on loopback, which gives `verdict` on each recipient."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                verb = line[:4].upper()
                if verb == b"DATA":
                    self.wfile.write(b"354 go on\r\n")
                    server.messages.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
                self.wfile.write(b"%d %s" % ({b"RCPT": server.verdict, b"QUIT": 221}.get(verb, 250), line))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.verdict = [], 250
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        options = dict(zip(("host", "port"), server.server_address, strict=True))
        settings.MAILERS = {"default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": options}}
        yield server
        server.shutdown()


def test_mail_that_is_put_off_is_sent_later_and_its_address_is_not_logged(smtp, caplog):
    smtp.verdict = 451
    assert post("code", email=EMAIL).status_code == 202
    run_until_empty(["mail"], strict=False)
    assert (smtp.messages, "451" in caplog.text, EMAIL in caplog.text) == ([], True, False)
    smtp.verdict = 250
    assert post("code", email=EMAIL).status_code == 202
    run_until_empty(["mail"])
    [message] = smtp.messages
    assert f"To: {EMAIL}" in message
    assert "Subject: Your cmb code" in message


def test_an_address_that_does_not_exist_is_not_tried_again(smtp):
    smtp.verdict = 550
    post("code", email=EMAIL)
    run_until_empty(["mail"])
    assert (smtp.messages, send_code.structure.dead_letters()) == ([], [])


def test_a_public_server_without_mail_or_s3_support_is_reported(settings, monkeypatch):
    settings.MAILERS = {"default": {"BACKEND": "cmb.mail.ConsoleBackend"}}
    assert checks.check_accounts() == []
    settings.PUBLIC_URL, settings.PHOTO_BUCKET = "https://dating.example.com", "photos"
    monkeypatch.setattr(checks, "find_spec", lambda _: None)
    assert [found.id for found in checks.check_accounts()] == ["accounts.W001", "accounts.E001"]
