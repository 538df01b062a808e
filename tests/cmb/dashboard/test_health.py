import threading
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.utils import timezone

from cmb.batch import history, outcomes
from cmb.batch.models import Load
from cmb.dashboard import health
from cmb.queue import vitals
from cmb.queue.registry import jobs_in, queue_names
from cmb.queue.worker import Worker, run_until_empty
from matching.accounts.jobs import send_code
from matching.accounts.models import Verification

pytestmark = pytest.mark.usefixtures("town")


def until(condition):
    assert any(condition() or threading.Event().wait(0.02) for _ in range(1000))


def test_a_frozen_worker_raises_an_alert_though_no_job_waits(monkeypatch):
    assert health.worker_health().alerts == ["No worker is running. Start one with cmb worker."]
    monkeypatch.setattr(vitals, "_now", lambda: 0)
    vitals.note_alive("frozen:1", ["mail"])
    monkeypatch.setattr(vitals, "_now", lambda: 3600)
    vitals.note_alive("other:2", set(queue_names()) - {"mail"})
    assert health.worker_health().alerts == [
        "The worker frozen:1 was last seen 60 min ago.",
        "No worker serves these queues: mail.",
    ]
    vitals.note_alive("new:3", ["mail"])
    assert health.worker_health().alerts == []


def test_a_worker_is_listed_until_it_stops(monkeypatch):
    monkeypatch.setattr("cmb.queue.control.paused_queues", set)
    worker = Worker(jobs_in(["mail"]))
    (thread := threading.Thread(target=worker.run, kwargs={"grace": 5})).start()
    try:
        until(lambda: [one.queues for one in vitals.workers()] == [["mail"]])
    finally:
        worker.stop()
        thread.join()
    assert vitals.workers() == []


def test_the_first_failure_of_sign_up_mail_raises_an_alert(monkeypatch):
    def refuse(*args):
        raise ConnectionRefusedError

    monkeypatch.setattr("cmb.mail.send_mail", refuse)
    send_code.enqueue(str(Verification.objects.create(email="new@example.com").pk))
    run_until_empty(strict=False)
    (alert,) = health.queue_health().alerts
    assert "not being mailed" in alert
    assert "ConnectionRefusedError" in alert


def test_a_killed_load_is_told_from_a_long_one(monkeypatch):
    monkeypatch.setattr(outcomes, "HEARTBEAT", timedelta(milliseconds=10))
    killed = Load.objects.create(command="load_blocks", source="a.csv")
    with history.record_load("load_profiles", "b.csv") as running:
        Load.objects.update(started_at=timezone.now() - timedelta(hours=1))
        until(lambda: cache.has_key(f"running-load:{running.pk}"))
        assert health.recent_loads().alerts == ["The last load_blocks did not finish."]
        assert dict(Load.objects.values_list("pk", "status")) == {killed.pk: "interrupted", running.pk: "running"}


def test_a_failed_load_keeps_its_alert_until_its_command_succeeds(monkeypatch):
    monkeypatch.setattr(history, "LOADS_KEPT", 7)
    Load.objects.create(command="load_blocks", source="a.csv", status="failed")
    for command in ["load_profiles"] * 9 + ["load_blocks"]:
        assert health.recent_loads().alerts == ["The last load_blocks did not finish."]
        with history.record_load(command, "b.csv"):
            pass
    assert health.recent_loads().alerts == []
