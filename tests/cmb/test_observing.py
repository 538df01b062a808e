"""Metrics, request ids and logs."""

import json
import logging
import os
import subprocess
import sys

import httpx
import pytest
from django.db import IntegrityError
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.servers import web_server
from cmb import events
from cmb.monitoring import logs
from matching.people.events import Returned

SCRAPER = {"Authorization": "Bearer scraper"}


def samples(text, name):
    return [one for family in text_string_to_metric_families(text) for one in family.samples if one.name == name]


def test_metrics_are_not_public(client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "another"
    assert client.get("/metrics", headers=SCRAPER).status_code == 401


def test_metrics_show_an_outage_and_what_it_holds_up(town, client, settings, redis_down):
    settings.METRICS_TOKEN = "scraper"
    assert samples(client.get("/metrics", headers=SCRAPER).text, "cmb_redis_memory_bytes")[0].value > 0
    with redis_down():
        events.publish(Returned(1))
        text = client.get("/metrics", headers=SCRAPER).text
    assert {one.labels["part"]: one.value for one in samples(text, "cmb_up")} == {
        "database": 1,
        "redis": 0,
        "indexes": 0,
        "disk": 1,
    }
    assert samples(text, "cmb_outbox_rows")[0].value == 1
    assert not samples(text, "cmb_queue_items")


def test_a_log_line_has_the_request_id_and_nothing_personal():
    name = "".join(["A", "da"])
    try:
        raise IntegrityError(f"Failing row contains ({name})")
    except IntegrityError:
        record = logging.LogRecord("cmb", logging.ERROR, "", 0, "No mail to <%s>", ("ada@example.com",), sys.exc_info())
    outside = logs.request_id.set("abc")
    line = logs.Formatter("json").format(record)
    logs.request_id.reset(outside)
    assert "ada" not in line.lower().replace(__file__.lower(), "")
    assert (json.loads(line)["request_id"], json.loads(line)["message"]) == ("abc", "No mail to <[e-mail address]>")
    assert "IntegrityError" in json.loads(line)["exception"]


@pytest.mark.slow
def test_requests_are_counted_and_logged_across_web_processes(tmp_path, capfd):
    environment = {"DJANGO_SETTINGS_MODULE": "cmb.settings", "CMB_DATA_DIR": str(tmp_path)}
    environment |= {"CMB_METRICS_TOKEN": "scraper", "CMB_LOG_REQUESTS": "true"}
    subprocess.run([sys.executable, "-m", "cmb", "migrate"], env=os.environ | environment, check=True)
    with web_server(environment) as url:
        ids = []
        while len(list(tmp_path.glob("metrics/*/*/*.db"))) < 2:
            assert len(ids) < 2000, "One process answered everything."
            ids.append(httpx.get(f"{url}/api/v1/matches/private-id/").headers["X-Request-ID"])
        assert len(set(ids)) == len(ids)
        for given, is_kept in (("from-the-proxy", True), ("two words", False)):
            answered = httpx.get(f"{url}/admin/login/", headers={"X-Request-ID": given}).headers["X-Request-ID"]
            assert (answered == given) == is_kept
        text = httpx.get(f"{url}/metrics", headers={**SCRAPER, "Host": "10.1.2.3"}).text
    counts = {
        (one.labels["route"], one.labels["status"]): one.value for one in samples(text, "cmb_request_seconds_count")
    }
    assert counts == {("/api/v1/matches/<slug:id>/", "401"): len(ids), ("/admin/login/", "200"): 2}
    log = capfd.readouterr().err
    assert "private-id" not in log
    assert set(ids) <= {json.loads(line).get("request_id") for line in log.splitlines() if line.startswith("{")}
