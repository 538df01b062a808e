"""A raffle manager's work, in Chromium."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.contrib.auth.models import Group, User
from playwright.sync_api import expect

from cmb.durability import repair
from cmb.queue.worker import run_until_empty
from matching.staff.groups import create_groups
from raffles import jobs
from raffles.draw import drand
from raffles.draw.record import verify
from raffles.models import Award, Raffle
from tests.browsing import PASSWORD, look, sign_in, watched
from tests.matching.staff.scenes import HOSTILE
from tests.people import person
from tests.raffles.making import ROUND, SIGNATURE, draft, enter

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


@pytest.fixture(autouse=True)
def _watched(page, live_server):
    with watched(page, live_server.url):
        yield


def act(page, link, button, **fields):
    page.get_by_role("link", name=link, exact=True).click()
    for name, text in fields.items():
        field = page.locator(f"[name={name}]")
        (field.select_option if name == "reason" else field.fill)(text)
    look(page, link.lower().replace(" ", "-"))
    page.get_by_role("button", name=button).click()


def test_a_raffle_manager_runs_a_raffle_full_of_hostile_text(page, live_server, time_machine, tmp_path, mailoutbox):
    time_machine.move_to(drand.time_of(ROUND) - timedelta(hours=6))
    repair.rebuild_indexes()
    create_groups()
    User.objects.create_user("manager", password=PASSWORD, is_staff=True).groups.add(
        Group.objects.get(name="Raffle manager")
    )
    sign_in(page, f"{live_server.url}/admin/raffles/raffle/add/", "manager")

    typed = {"title": HOSTILE, "description": HOSTILE, "rules": HOSTILE, "prizes-0-name": HOSTILE}
    typed |= {"triggers-0-key": "join", "triggers-0-label": HOSTILE, "opens_at_0": "2023-08-23", "opens_at_1": "00:00"}
    for name, text in (typed | {"closes_at_0": "2023-08-23", "closes_at_1": "15:59:24", "slug": "spring"}).items():
        page.locator(f"[name={name}]").fill(text)
    page.locator("[name=timezone]").select_option("Europe/Paris")
    look(page, "new")
    page.locator("[name=_save]").click()
    look(page, "draft")
    home = page.url
    page.get_by_role("link", name="Preview", exact=True).click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    look(page, "preview")
    page.go_back()
    act(page, "Publish", "Publish")
    act(page, "Extend", "Extend", closes_at="2023-08-23T16:59:24")
    assert Raffle.objects.get().source.round == ROUND
    enter(person(name=HOSTILE, external_id="ada"))

    file, cell = tmp_path / "fair.csv", '"' + HOSTILE.replace('"', '""') + '"'
    rows = [f"{cell};{cell};3;one@example.com", "=1+1;fair;2;two@example.com", f"bad;fair;{cell};"]
    file.write_text("\n".join(["Bundle;Trigger;Weight;E-mail", *rows]))
    page.get_by_role("link", name="Upload", exact=True).click()
    page.locator("[name=file]").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("is not one of the raffle's triggers")
    page.get_by_label("Add the triggers").check()
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text(HOSTILE)
    look(page, "upload")
    page.get_by_role("button", name="Load 2 rows, leaving out 1").click()
    expect(page.get_by_text("Open: 3 entries, worth 6 tickets")).to_be_visible()

    page.locator("#content").get_by_role("link", name="Entrants").click()
    look(page, "entrants")
    page.locator("#result_list tr", has_text="(ada)").get_by_role("link").first.click()
    act(page, "Disqualify", "Disqualify", reason="fraud", note=HOSTILE)
    look(page, "entrant")
    page.goto(home)
    act(page, "Spot prize", "Give a spot prize", prize=HOSTILE)
    look(page, "open")
    page.goto(f"{live_server.url}/admin/")
    expect(page.get_by_role("link", name=HOSTILE).first).to_be_visible()
    look(page, "dashboard")

    time_machine.move_to(Raffle.objects.get().closes_at)
    jobs.follow_the_clock()
    run_until_empty(["raffles"])
    time_machine.move_to(drand.time_of(ROUND))
    page.goto(home)
    act(page, "Draw", "Draw", typed=SIGNATURE)
    expect(page.get_by_text("The draw can be proved fair")).to_be_visible()
    with page.expect_download() as export:
        act(page, "Export", "Export")
    assert Path(export.value.path()).read_text().count("\n") == 3
    for name in ("Entries", "Winners", "Audit trail"):
        page.goto(home)
        page.locator("#content").get_by_role("link", name=name, exact=True).click()
        look(page, name.lower().replace(" ", "-"))

    page.goto(f"{live_server.url}/raffles/spring/")
    with page.expect_download() as download:
        page.get_by_role("link", name="record.json").click()
    record, _ = verify(Path(download.value.path()).read_bytes())
    page.get_by_label("Your pseudonym").fill(record.order[0])
    page.get_by_role("button", name="Find").click()
    expect(page.get_by_text("is in the manifest")).to_be_visible()
    look(page, "public")

    run_until_empty(["mail"])
    page.goto(live_server.url + re.search(r"/prizes/\S+", mailoutbox[-1].body)[0])
    page.get_by_label("How should we deliver it?").fill(HOSTILE)
    look(page, "claim")
    page.get_by_role("button", name="Claim my prize").click()
    expect(page.get_by_text("You claimed this prize")).to_be_visible()
    page.get_by_label("How should we deliver it?").fill("2 Invented Street")
    look(page, "claimed")
    page.get_by_role("button", name="Save the details").click()
    page.goto(f"{live_server.url}/raffles/spring/")
    assert Award.objects.get(status="claimed").details == "2 Invented Street"
    page.get_by_role("link", name="The verifier").click()
    look(page, "verifier")


def test_now_is_the_raffles_and_publish_takes_unsaved_edits(page, live_server, manager):
    manager.set_password(PASSWORD)
    manager.save()
    raffle = draft()
    sign_in(page, f"{live_server.url}/admin/raffles/raffle/{raffle.pk}/change/", "manager")
    page.locator("[name=timezone]").select_option("America/New_York")
    page.locator(".field-opens_at").get_by_text("Today").first.dispatch_event("click")
    page.locator(".field-opens_at").get_by_text("Now").first.dispatch_event("click")
    page.locator("[name=rules]").fill("Newer rules.")
    page.get_by_role("link", name="Publish", exact=True).click()
    expect(page.get_by_text("It opens at once")).to_be_visible()
    assert abs(Raffle.objects.get().opens_at - raffle.opens_at) < timedelta(minutes=30)
    look(page, "publish-edited")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("The raffle is open.")).to_be_visible()
    assert Raffle.objects.get().rules == "Newer rules."
