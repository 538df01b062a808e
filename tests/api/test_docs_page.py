import pytest
from playwright.sync_api import expect

from benchmarks.api.scene import invent, sign_in
from tests.browsing import watched

pytestmark = pytest.mark.browser


def test_the_page_shows_every_operation_with_examples_and_codes(live_server, page, operations, tmp_path):
    page.goto(f"{live_server.url}/api/docs/")
    page.get_by_text("Export all my data").wait_for()
    assert page.locator(".opblock").count() == len(operations)
    page.screenshot(path=tmp_path / "sections.png")
    sending = page.locator(".opblock", has_text="Send a message")
    sending.locator("button").first.click()
    replies = sending.locator(".responses-table")
    replies.get_by_text("Coffee on Saturday?").first.wait_for()
    assert "client_id_reused" in replies.inner_text()
    sending.screenshot(path=tmp_path / "operation.png")


def execute(page, summary):
    operation = page.locator(".opblock", has_text=summary)
    operation.locator("button").first.click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    return operation.locator(".live-responses-table .response .response-col_status")


@pytest.mark.parametrize("prefix", ["", "Bearer "])
def test_a_pasted_token_works_and_outlasts_a_reload(live_server, page, prefix, tmp_path):
    token = sign_in(invent())
    with watched(page, live_server.url):
        page.goto(f"{live_server.url}/api/docs/")
        expect(execute(page, "Read how I sign in")).to_have_text("401")  # With no "Undocumented" under it.
        page.get_by_role("button", name="Authorize").first.click()
        page.locator(".modal-ux input").fill(prefix + token)
        page.locator(".modal-ux button.authorize").click()
        page.reload()
        expect(execute(page, "Read my profile, place and preferences")).to_have_text("200")
        page.screenshot(path=tmp_path / "answered.png")
