import pytest
from django.core.exceptions import ImproperlyConfigured

from cmb.dashboard import menu, panels
from cmb.dashboard.pages import page

pytestmark = pytest.mark.usefixtures("town")


def sections(client):
    sidebar = client.get("/admin/").context["sidebar_navigation"]
    return {section["title"]: [item["title"] for item in section["items"]] for section in sidebar}


def test_entries_of_several_apps_stand_in_order(admin_client):
    found = sections(admin_client)
    assert list(found) == ["", "Moderation", "Raffles", "Plans", "Feed", "System"]
    assert found[""] == ["Dashboard", "Models", "Places", "Explain a feed", "Health"]
    assert found["System"] == ["Queues", "Loads", "Outbox", "Set store", "Staff", "Groups"]


def test_a_model_without_an_entry_goes_under_its_app(admin_client):
    with menu.ENTRIES.isolated(empty=True):
        menu.add("auth.User", "Staff", section=menu.SYSTEM, order=0)
        menu.add("health", "Pulse", section="Ours")
        found = sections(admin_client)
    assert (found["Ours"], found["Authentication and Authorization"]) == (["Pulse"], ["Groups"])
    assert list(found)[-1] == "System"


@pytest.mark.parametrize(
    "register",
    [
        lambda: menu.add("health", "Again"),
        lambda: panels.register("Redis")(panels.Content),
        lambda: page("again/", "health", "auth.view_user")(print),
    ],
)
def test_a_name_used_twice_raises(register):
    with pytest.raises(ImproperlyConfigured, match="are named"):
        register()


@pytest.mark.parametrize("target", ["helth", "auth.user", "member"])
def test_an_entry_that_leads_nowhere_fails_the_checks(target):
    assert menu.check_targets() == []
    with menu.ENTRIES.isolated():
        menu.add(target, "Lost")
        assert [error.id for error in menu.check_targets()] == ["dashboard.E001"]
