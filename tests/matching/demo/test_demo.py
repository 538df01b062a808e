import io
import re

import pytest
from django.contrib.auth import authenticate
from django.core.management import call_command

from cmb.queue.worker import run_until_empty
from matching.demo import bots
from matching.people.models import Profile
from tests.people import Person, ids, person


def prepare():
    printed = io.StringIO()
    call_command("prepare_demo", "http://testserver", people=150, stdout=printed, stderr=io.StringIO())
    return printed.getvalue()


@pytest.mark.thorough
def test_demo_gives_logins_a_past_and_people_who_answer(town, client, settings):
    prepare()
    printed = prepare()
    assert Profile.objects.count() == 150
    name, password = re.search(r"Staff +(\S+) +password (\S+)", printed).groups()
    assert authenticate(username=name, password=password).is_superuser
    ana = Person(Profile.objects.get(email="ana@example.com"))
    assert ids(ana.get("likes/"))
    settings.WEB_APP = settings.DEMO = True
    assert [one["name"] for one in client.get("/demo/").json()["members"]] == ["Ana", "Rui"]
    card = next(card for card in ana.get("feed/?limit=100")["results"] if card["id"] not in ids(ana.get("likes/")))
    assert "invented" in card["bio"]
    assert len(card["photos"]) == 1
    assert card["attributes"]
    assert Profile.objects.exclude(packed_dealbreakers="").exists()

    newcomer = person(latitude=38.72, longitude=-9.14)
    liked = Person(Profile.objects.filter(public_id__in=newcomer.feed(), email="").first())
    newcomer.like(liked)
    bots.like_back(newcomer.pk, liked.pk)
    (match,) = ids(newcomer.get("matches/"))
    newcomer.post(f"matches/{match}/messages/", {"text": "Hi", "client_id": "1"})
    bots.reply()
    bots.reply()
    assert [one["text"] for one in newcomer.get(f"matches/{match}/messages/")["results"]] == [bots.REPLIES[0], "Hi"]


@pytest.mark.thorough
def test_demo_leaves_no_staff_page_empty(town, admin_client):
    prepare()
    run_until_empty(["training"])
    expected = {
        "": ["Harassment", "Coffee for a year"],
        "models/": ["invented-popularity", "B less A", "Held-out AUC"],
        "places/": ["Ran dry"],
        "health/": ["Mean fill", "invented-guests.csv"],
        "safety/sanction/": ["Warning", "Suspension"],
    }
    for path, texts in expected.items():
        page = admin_client.get(f"/admin/{path}").text
        assert [text for text in texts if text not in page] == []
    call_command("train", force=True, stdout=io.StringIO())
    assert "Earlier splits" not in admin_client.get("/admin/models/").text


def test_real_people_get_no_invented_neighbours_and_never_like_back(town):
    one, other = person(), person()
    assert "no demo was added" in prepare()
    assert Profile.objects.count() == 2
    one.like(other)
    bots.like_back(one.pk, other.pk)
    assert ids(one.get("matches/")) == []
