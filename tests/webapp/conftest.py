import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.servers import free_port, running, wait_until
from tests.browsing import watched
from tests.webapp.network import Network

# Controls with no name for a screen reader, and whatever is wider than the screen.
FAULTS = """() => [
  ...[...document.querySelectorAll("a, button, input, select, textarea")]
    .filter((one) => !(one.ariaLabel || one.labels?.length || one.textContent.trim())),
  ...document.querySelectorAll("img:not([alt]), img[src=x]"),
  ...[...document.querySelectorAll("main, dialog")].filter((one) => one.scrollWidth > one.clientWidth),
].map((one) => one.outerHTML.slice(0, 200))"""


class Service:
    """`cmb serve` in a folder of its own."""

    def __init__(self, folder, **variables):
        self.port, self.console = free_port(), folder / "console"
        self.url = f"http://127.0.0.1:{self.port}"
        own = {"CMB_DATA_DIR": str(folder / "data"), "CMB_REDIS_TIMEOUT_MS": "10000"}
        self.environment = os.environ | own | variables | {"DJANGO_SETTINGS_MODULE": "cmb.settings"}

    def run(self, *command):
        subprocess.run([sys.executable, "-m", "cmb", *command], env=self.environment, check=True)

    @contextmanager
    def serving(self, *options):
        command = [sys.executable, "-m", "cmb", "serve", "--port", str(self.port), "--workers", "1", *options]
        with self.console.open("w") as console, running(command, env=self.environment, stdout=console):
            wait_until(lambda: "API docs" in self.console.read_text(), "the server", 240)
            wait_until(lambda: httpx.get(f"{self.url}/readyz", trust_env=False).is_success, "the server", 120)
            yield self

    def mail_to(self, email):
        """The code and the link of the newest e-mail."""
        mail = re.compile(rf"^To: {re.escape(email)}$.*?^Code: (\d+)$.*?(/app/verify/#\S+)\n", re.DOTALL | re.MULTILINE)
        wait_until(lambda: mail.search(self.console.read_text()), "the e-mail", 120)
        return mail.findall(self.console.read_text())[-1]


class Phone:
    """One person's window, on a network of its own."""

    def __init__(self, page, network):
        self.page, self.network = page, network

    def open(self, path="/app/"):
        self.page.goto(self.network.url + path)

    def press(self, *names):
        for name in names:
            either = self.top.get_by_role("button", name=name, exact=True)
            either.or_(self.top.get_by_role("link", name=name, exact=True)).click()

    def tab(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()

    def fill(self, label, text):
        self.top.get_by_label(label).fill(text)

    def say(self, text):
        self.page.get_by_role("textbox", name="Message").fill(text)
        self.page.keyboard.press("Enter")

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def is_at(self, heading):
        expect(self.page.get_by_role("heading", name=heading).first).to_be_visible()

    def has_messages(self, *texts):
        expect(self.page.locator(".messages .bubble")).to_have_text(list(texts))

    @property
    def top(self):
        return self.page.locator("body:not(:has(dialog[open])), dialog[open]:last-of-type")

    def look(self, name):
        """Set SCREENSHOTS to a folder to keep pictures."""
        expect(self.page.locator(".flying")).to_have_count(0)
        assert self.page.evaluate(FAULTS) == []
        assert self.page.evaluate("window.hacked") is None
        if folder := os.environ.get("SCREENSHOTS"):
            for theme in ("dark", "light"):
                self.page.emulate_media(color_scheme=theme)
                self.page.screenshot(path=Path(folder, f"app-{name}-{theme}.png"), animations="disabled")


@pytest.fixture
def new_service(tmp_path):
    return lambda **variables: Service(tmp_path, **variables)


@pytest.fixture
def new_phone(page):
    """Afterwards, checks that no script failed and that the content security policy refused nothing."""
    refusals = []
    with ExitStack() as stack:

        def make(service, beside=None):
            place = {"geolocation": {"latitude": 38.72, "longitude": -9.14}, "permissions": ["geolocation"]}
            screen = {"viewport": {"width": 390, "height": 800}, "device_scale_factor": 1.5}
            context = beside.page.context if beside else page.context.browser.new_context(**screen, **place)
            phone = Phone(context.new_page(), beside.network if beside else Network(service.port))
            stack.callback(phone.network.close)
            stack.enter_context(watched(phone.page, "http://127.0.0.1:"))
            phone.page.set_default_timeout(60_000)
            expect.set_options(timeout=60_000)  # A retry may be 30 seconds away.
            phone.page.on("console", lambda line: re.search("Policy|Trusted", line.text) and refusals.append(line.text))
            return phone

        yield make
    assert refusals == []
