"""For the tests in Chromium. Set SCREENSHOTS to a folder to keep a picture of each page."""

import os
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

PASSWORD = "invented password"


@contextmanager
def watched(page, url):
    """Afterwards, checks that no script failed and that nothing was fetched from elsewhere."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith((url, "data:")) or faults.append(sent.url))
    page.on("dialog", lambda dialog: dialog.accept())
    expect.set_options(timeout=30_000)
    yield
    assert faults == []


def sign_in(page, url, name):
    page.goto(url)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").first.fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()


def look(page, name):
    """No member's text ran as code, and the page fits a desktop in the light theme and a phone in the dark one."""
    page.wait_for_load_state()
    assert page.evaluate("window.hacked") is None
    assert page.locator("img[src=x]").count() == 0
    for device, width, theme in (("phone", 390, "dark"), ("desktop", 1360, "light")):
        page.emulate_media(color_scheme=theme)
        page.evaluate("theme => window.Alpine?.$data(document.documentElement).switchTheme(theme)", theme)
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{device}.png"), full_page=True, animations="disabled")
