from datetime import timedelta

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from redis import RedisError

from cmb.batch.models import Load
from cmb.dashboard import panels
from cmb.dashboard.lists import LargeTableAdmin
from cmb.models import OutboxRow
from cmb.queue import control, vitals
from cmb.queue.registry import queue_names

pytestmark = pytest.mark.usefixtures("town")


def sign_in(client, password, address="192.0.2.1", **headers):
    return client.post("/admin/login/", {"username": "admin", "password": password}, REMOTE_ADDR=address, **headers)


def alerts(client):
    return " ".join(alert for _, alert in client.get("/admin/").context["alerts"])


def test_guessing_is_cut_off_even_with_the_right_password(client, admin_user):
    for guess in range(5):
        assert sign_in(client, "wrong", HTTP_X_FORWARDED_FOR=f"198.51.100.{guess}").status_code == 200
    refused = sign_in(client, "password")
    assert (refused.status_code, int(refused["Retry-After"]) > 600) == (429, True)
    assert "Too many attempts" in refused.text
    assert client.get("/admin/").status_code == 302
    assert sign_in(client, "password", "192.0.2.2").status_code == 302


def test_guessing_from_many_addresses_is_cut_off(client, admin_user):
    statuses = [sign_in(client, "wrong", f"192.0.2.{number}").status_code for number in range(51)]
    assert statuses == [200] * 50 + [429]


def test_signing_in_often_is_not_guessing(client, admin_user):
    assert {sign_in(client, "password").status_code for _ in range(8)} == {302}


def test_an_outage_of_redis_is_a_503_that_signs_nobody_out(admin_client, client, redis_down):
    with redis_down():
        for path in ("", "health/", "people/profile/", "login/"):
            assert admin_client.get(f"/admin/{path}").status_code == 503
        assert sign_in(client, "password").status_code == 503
    assert admin_client.get("/admin/").status_code == 200


def test_a_panel_whose_server_is_down_leaves_the_others(admin_client):
    def broken():
        raise RedisError

    with panels.PANELS.isolated():
        panels.register("Another Redis")(broken)
        page = admin_client.get("/admin/health/").text
    assert "cannot be reached" in page
    assert "noeviction" in page


def test_what_needs_attention_is_on_the_home_page(admin_client, redis):
    vitals.note_alive("here:1", queue_names())
    assert alerts(admin_client) == ""
    OutboxRow.objects.create(subscriber="stuck", payload="{}", created_at=timezone.now() - timedelta(minutes=30))
    Load.objects.create(command="load_profiles", source="<b>.csv", status="failed", problems=["Line 7: no gender"])
    control.set_paused("system", paused=True)
    redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        found = alerts(admin_client)
    finally:
        redis.config_set("maxmemory-policy", "noeviction")
    for expected in ("min to reach Redis", "load_profiles did not finish", "system is paused", "may evict"):
        assert expected in found
    health = admin_client.get("/admin/health/").text
    assert "Line 7: no gender" in health
    assert "&lt;b&gt;.csv" in health


def test_no_large_list_counts_its_table(admin_client):
    large = [model._meta for model, options in admin.site._registry.items() if isinstance(options, LargeTableAdmin)]
    assert len(large) > 5
    for meta in large:
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get(reverse(f"admin:{meta.app_label}_{meta.model_name}_changelist")).status_code == 200
        assert not [query for query in queries if f'COUNT(*) AS "__count" FROM "{meta.db_table}"' in query["sql"]]
