import io

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.core.management import call_command

from benchmarks.crdt.nodes import farm_of
from crdt import get_store

pytestmark = pytest.mark.django_db
SETS = "/admin/crdt/set/"


@pytest.fixture
def diverged(trio, store_on, settings):
    settings.CRDT = {"FARM": farm_of(*trio), "REPAIR_STRATEGY": "NoRepairs"}
    store_on(*trio, write_quorum=3).insert([("feed", f"story {n}", n) for n in range(60)] + [(b"<b> \xff", "<i>", 1)])
    store_on(*trio[1:]).delete([("feed", "story 59", 70)])
    store_on(trio[2]).insert([("feed", "late story", 0.5)])


def test_lists_keys_and_shards(admin_client, diverged, trio):
    page = admin_client.get(SETS).text
    assert all(text in page for text in ("?key=feed", "&lt;b&gt; \\xff", trio[2].address))
    assert "?key=feed" not in admin_client.get(SETS, {"key": "<b> "}).text
    with trio[0].killed():
        assert all(text in admin_client.get(SETS).text for text in ("?key=feed", "Cannot reach"))


def test_a_key_that_the_first_cluster_lost_is_listed_and_found(admin_client, diverged, trio, store_on):
    store_on(*trio[1:]).insert([("lost", "story", 1)])
    everything, found = (admin_client.get(SETS, {"key": key}).context for key in ("", "lo"))
    assert [name for name, _, _ in everything["keys"]] == ["<b> \\xff", "feed", "lost"]
    assert (len(found["keys"]), found["lost"], everything["lost"]) == (1, {"key=lost"}, {"key=lost"})


def test_a_key_that_does_not_exist_is_not_called_identical(admin_client, diverged):
    assert "No replica that answered has this key" in admin_client.get(f"{SETS}compare/?key=fede").text


def test_the_key_list_pages_through_every_shard(admin_client, trio, settings):
    settings.CRDT = {"FARM": farm_of(trio)}
    get_store().insert((f"k{n}", "m", 1) for n in range(700))
    seen, position = set(), ""
    while position is not None:
        context = admin_client.get(SETS, {"from": position}).context
        seen |= {name for name, _, _ in context["keys"]}
        position = context["following"]
    assert len(seen) == 700


def test_browses_by_cursor(admin_client, diverged):
    first = admin_client.get(f"{SETS}browse/?key=feed").context
    second = admin_client.get(f"{SETS}browse/", {"key": "feed", "start": first["following"]}).context
    assert (first["records"][0], len(second["records"]), second["following"]) == (("story 58", "58"), 10, None)
    assert "<td>&lt;i&gt;</td>" in admin_client.get(f"{SETS}browse/?key=%3Cb%3E+%FF").text
    assert admin_client.get(f"{SETS}browse/?key=feed&start=x").status_code == 400


def test_compares_and_repairs(admin_client, diverged, trio):
    assert admin_client.get(f"{SETS}compare/?key=feed").context["differences"] == [
        ("story 59", ["live at 59", "deleted at 70", "deleted at 70", "deleted at 70"]),
        ("late story", ["absent", "absent", "live at 0.5", "live at 0.5"]),
    ]
    assert admin_client.get(f"{SETS}repair/?key=feed").status_code == 405
    assert "are identical" in admin_client.post(f"{SETS}repair/?key=feed", follow=True).text
    assert trio[0].contents() == trio[2].contents()
    assert LogEntry.objects.get().object_repr == "feed"


def test_an_outage_is_explained(admin_client, diverged, trio):
    with trio[0].killed(), trio[1].killed():
        assert "No answer" in admin_client.get(f"{SETS}compare/?key=feed").text
        assert "needs 2 of 3" in admin_client.get(f"{SETS}browse/?key=feed").text
        assert "incomplete" in admin_client.post(f"{SETS}repair/?key=feed", follow=True).text


def test_needs_permissions(client, django_user_model, diverged):
    assert client.get(SETS).status_code == 302
    user = django_user_model.objects.create_user("viewer", is_staff=True)
    client.force_login(user)
    assert client.get(SETS).status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="view_set"))
    assert "<button>Repair" not in client.get(f"{SETS}compare/?key=feed").text
    assert client.post(f"{SETS}repair/?key=feed").status_code == 403


def test_dumpdata_needs_no_table():
    call_command("dumpdata", "crdt", stdout=(output := io.StringIO()))
    assert output.getvalue().strip() == "[]"


@pytest.mark.browser
def test_repair_in_a_browser(live_server, admin_client, diverged, page, settings, tmp_path):
    name = settings.SESSION_COOKIE_NAME
    page.context.add_cookies([{"name": name, "value": admin_client.cookies[name].value, "url": live_server.url}])
    page.goto(live_server.url + SETS)
    page.screenshot(path=tmp_path / "keys.png")
    page.get_by_label("Key", exact=True).fill("feed")
    page.get_by_role("button", name="Open", exact=True).click()
    page.get_by_role("link", name="Compare replicas").click()
    page.get_by_text("differ on 2 members").wait_for()
    page.screenshot(path=tmp_path / "compare.png")
    page.get_by_role("button", name="Repair").click()
    page.get_by_text("are identical").wait_for()
