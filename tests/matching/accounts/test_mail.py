import socketserver
import threading
from smtplib import SMTPException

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
                code = {b"RCPT": server.verdict, b"QUIT": 221}.get(verb, 250)
                self.wfile.write(b"%d %s %s" % (code, server.reason, line))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.verdict, server.reason = [], 250, b""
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


def test_an_address_that_does_not_exist_is_not_tried_again(smtp, caplog):
    smtp.verdict, smtp.reason = 550, b"5.1.1 No such user"
    post("code", email=EMAIL)
    run_until_empty(["mail"])
    assert (smtp.messages, send_code.structure.dead_letters()) == ([], [])
    assert ("550 5.1.1" in caplog.text, EMAIL in caplog.text) == (True, False)


@pytest.mark.parametrize("reason", ["5.7.1 Relay access denied", "5.1.8 Bad sender", "Relaying denied"])
def test_any_other_refusal_is_logged_and_fails_the_job(smtp, caplog, reason):
    smtp.verdict, smtp.reason = 550, reason.encode()
    post("code", email=EMAIL)
    with pytest.raises(SMTPException, match=reason):
        run_until_empty(["mail"])
    assert (f"550 {reason}" in caplog.text, EMAIL in caplog.text) == (True, False)


def test_a_public_server_without_mail_or_s3_support_is_reported(settings, monkeypatch):
    settings.MAILERS = {"default": {"BACKEND": "cmb.mail.ConsoleBackend"}}
    assert checks.check_accounts() == []
    settings.PUBLIC_URL, settings.PHOTO_BUCKET = "https://dating.example.com", "photos"
    monkeypatch.setattr(checks, "find_spec", lambda _: None)
    assert [found.id for found in checks.check_accounts()] == ["accounts.W001", "accounts.E001"]
