from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission

from cmb.queue import control
from cmb.queue.jobs import job
from cmb.queue.worker import run_until_empty
from tests.admin_forms import confirmed

QUEUES = "/admin/queue/queue/"
DEAD = "/admin/queue/queue/dead/mail.send/"
HOSTILE = "<script>alert(1)</script>\n%41"


@pytest.fixture
def send(db):
    @job("mail.send", queue="mail", attempts=1)
    def send(item):
        raise ValueError(f"No mailbox for {item}")

    send.enqueue_many(["17", "18", HOSTILE])
    run_until_empty(strict=False)
    return send


def dead(send):
    return {letter.item for letter in send.structure.dead_letters()}


def test_the_overview_counts_and_links_to_dead_letters(admin_client, send):
    send.enqueue_many(map(str, range(1_234)))
    html = admin_client.get(QUEUES).text
    assert "1,234" in html
    assert DEAD in html


def test_pause_and_resume_are_logged(admin_client, send):
    for action, paused in [("pause", {"mail"}), ("resume", set())]:
        admin_client.post(QUEUES, {"queue": "mail", "action": action})
        assert control.paused_queues() == paused
    assert {entry.change_message for entry in LogEntry.objects.all()} == {
        "Paused the queue mail.",
        "Resumed the queue mail.",
    }


def test_dead_letters_show_their_traceback_as_text(admin_client, send):
    html = admin_client.get(DEAD, {"page": "nonsense"}).text
    assert "ValueError: No mailbox for 17" in html
    assert "<script>alert" not in html
    assert "ValueError: No mailbox for &lt;script&gt;alert(1)&lt;/script&gt;</summary>" in html


def test_retry_and_discard_touch_only_what_is_selected(admin_client, send):
    admin_client.post(DEAD, {"action": "discard"})
    admin_client.post(DEAD, {"action": "retry", "item": ["17", "never dead"]})
    assert "nothing was done" in admin_client.post(DEAD, {"action": "retry", "item": "17"}, follow=True).text
    confirmed(admin_client, DEAD, {"action": "discard", "item": "18"})
    assert (dead(send), send.structure.counts().due) == ({HOSTILE}, 1)
    admin_client.post(DEAD, {"action": "retry all"})
    assert (dead(send), send.structure.counts().due) == (set(), 2)


def test_looking_and_changing_need_their_permissions(client, django_user_model, send):
    user = django_user_model.objects.create_user("analyst", is_staff=True)
    client.force_login(user)
    assert [client.get(url).status_code for url in (QUEUES, DEAD)] == [403, 403]
    user.user_permissions.add(Permission.objects.get(codename="view_queue"))
    assert [client.get(url).status_code for url in (QUEUES, DEAD)] == [200, 200]
    assert client.post(QUEUES, {"queue": "mail", "action": "pause"}).status_code == 403
    assert client.post(DEAD, {"action": "discard all"}).status_code == 403


def test_unknown_names_are_refused(admin_client, send):
    assert admin_client.get(f"{QUEUES}dead/nothing/").status_code == 404
    assert admin_client.post(QUEUES, {"queue": "nothing", "action": "pause"}).status_code == 400
    assert admin_client.post(DEAD, {"action": "explode all"}).status_code == 400


def test_a_redis_that_fails_is_explained(admin_client, send, redis):
    redis.set("queue:{mail.send}:main", "of the wrong type")
    response = admin_client.get(QUEUES)
    assert (response.status_code, "Redis cannot be reached" in response.text) == (503, True)


@pytest.mark.browser
def test_staff_pause_a_queue_and_clear_its_dead_letters(transactional_db, send, admin_client, live_server, page):
    job("mail.digest", queue="mail")(print).enqueue_many(map(str, range(4_321)), delay=timedelta(hours=1))
    page.context.add_cookies(
        [{"name": "sessionid", "value": admin_client.cookies["sessionid"].value, "url": live_server.url}]
    )
    page.goto(live_server.url + QUEUES)
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume").wait_for()
    page.get_by_role("link", name="3", exact=True).click()
    page.get_by_text("ValueError: No mailbox for 17").first.click()
    page.get_by_label("alert(1)").check()
    page.get_by_role("button", name="Retry selected").click()
    page.get_by_text("Retried 1 of").wait_for()
    assert dead(send) == {"17", "18"}

    page.get_by_role("button", name="Discard all").click()
    page.get_by_role("link", name="Cancel").click()
    assert dead(send) == {"17", "18"}
    page.get_by_role("button", name="Discard all").click()
    page.get_by_role("button", name="Discard", exact=True).click()
    page.get_by_text("Discarded 2 of").wait_for()
    assert dead(send) == set()
