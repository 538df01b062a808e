"""Double taps, reloads and slips of a member in a hurry."""

import pytest
from playwright.sync_api import expect

from tests.webapp.test_browser import ask_for_code, sign_up

pytestmark = pytest.mark.browser


def tap_twice(phone, name):
    """The second tap comes when whatever the first one brought has settled under the finger."""
    button = phone.top.get_by_role("button", name=name, exact=True)
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    phone.page.emulate_media(reduced_motion="reduce")
    device = phone.page.context.new_cdp_session(phone.page)
    place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
    now = phone.page.evaluate("Date.now() / 1000")
    for count in (1, 2):  # Each event carries its time, so a busy machine does not part the taps.
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "clickCount": count, "timestamp": now + count * 0.15}
            device.send("Input.dispatchMouseEvent", place | event)


def test_haste_loses_nothing_and_does_nothing_unmeant(new_service, new_phone):
    service = new_service()
    service.run("prepare_demo", service.url, "--people", "150")
    with service.serving("--demo"):
        eva = new_phone(service)
        ask_for_code(eva, "eva@example.com")
        eva.page.reload()
        eva.fill("Code", service.mail_to("eva@example.com")[0])
        eva.press("Continue")
        eva.is_at("About you")
        eva.page.reload()
        sign_up(eva, "Eva", "Woman", "Men")

        eva.page.get_by_label("Add photos").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": b""})
        eva.sees("not a picture that we can read")
        assert eva.page.evaluate("sessionStorage['app:step']") is None
        eva.open("/app/#/onboarding/3")
        eva.page.get_by_text("Height in cm").click()
        eva.fill("At least", "200")
        eva.fill("At most", "150")
        eva.press("Start meeting people")
        eva.sees("This is too high.")
        expect(eva.page.get_by_label("At least")).to_be_focused()
        eva.fill("At least", "")
        eva.fill("At most", "")
        eva.press("Start meeting people")

        card = eva.page.locator(".stage article")
        card.focus()
        eva.network.cut()
        eva.page.keyboard.press("ArrowLeft")
        expect(card).to_be_focused()
        tap_twice(eva, "Like")
        eva.sees("Offline · 2 things to send")

        eva.tab("You")
        eva.is_at("Eva")
        eva.page.evaluate("addEventListener('click', () => (window.clicks = (window.clicks ?? 0) + 1))")
        tap_twice(eva, "Delete my account")
        eva.is_at("Delete your account?")
        assert eva.page.evaluate("window.clicks") == 1
