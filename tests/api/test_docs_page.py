import pytest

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
    assert "409 client_id_reused" in replies.inner_text()
    sending.screenshot(path=tmp_path / "operation.png")
