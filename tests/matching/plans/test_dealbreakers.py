from datetime import timedelta

import time_machine
from django.core.management import call_command
from django.utils import timezone

from matching.people.models import Attribute
from matching.people.plans import memberships
from tests.attributes import define
from tests.people import crowd, person

TALL = {"height": {"min": 180}}


def test_a_dealbreaker_lapses_and_returns_with_the_plan(free, plus, tmp_path, admin_client):
    (tmp_path / "fields.toml").write_text('[height]\nkind = "number"\nlabel = "Height"\nmin = 100\nmax = 250\n')
    call_command("load_attributes", str(tmp_path / "fields.toml"))
    viewer, short = crowd(2)
    short.change(attributes={"height": 160})
    refused = viewer.request("patch", "me/", {"dealbreakers": TALL})
    assert (refused.status_code, refused.json()["error"]["code"]) == (403, "not_in_plan")

    now = timezone.now()
    memberships.set_plan(viewer.pk, "plus", until=now + timedelta(hours=1), as_of=now)
    viewer.change(dealbreakers=TALL)
    assert viewer.feed() == []
    with time_machine.travel(now + timedelta(hours=2)):
        memberships.announce_ended()
        assert viewer.feed() == [short.id]
        form = {"name": "Free", "is_default": "on", "dealbreakers": [Attribute.objects.get().pk]}
        assert admin_client.post(f"/admin/people/plan/{free.pk}/change/", form).status_code == 302
        assert (viewer.get("me/")["plan"]["dealbreakers"], viewer.feed()) == (["height"], [])


def test_lapsed_dealbreakers_are_kept_both_ways_and_return_with_a_renewal(free, plus):
    define()
    viewer, short = person(), person(attributes={"height": 160})
    bought = timezone.now()
    memberships.set_plan(viewer.pk, "plus", until=None, as_of=bought)
    stored = viewer.change(dealbreakers=TALL)["dealbreakers"]
    assert (viewer.get("feed/")["tightest_preference"], short.feed()) == ("dealbreakers.height", [])

    memberships.set_plan(viewer.pk, None, until=None, as_of=bought + timedelta(seconds=2))
    memberships.set_plan(viewer.pk, "plus", until=None, as_of=bought + timedelta(seconds=1))  # Delivered late.
    assert (viewer.feed(), short.feed()) == ([short.id], [viewer.id])
    # An app sends back what it read.
    assert viewer.change(dealbreakers=stored, bio="Hello")["dealbreakers"] == stored
    assert viewer.feed() == [short.id]
    assert viewer.request("patch", "me/", {"dealbreakers": {"height": {"min": 170}}}).status_code == 403

    memberships.set_plan(viewer.pk, "plus", until=None, as_of=bought + timedelta(seconds=3))
    assert (viewer.feed(), short.feed()) == ([], [])
