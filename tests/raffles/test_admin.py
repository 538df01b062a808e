from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile

from cmb.batch.models import Load
from cmb.queue.worker import run_until_empty
from raffles.demo import create_demo_raffles
from raffles.entries import disqualification
from raffles.models import AuditRow, Award, Entrant, Entry, Raffle
from raffles.prizes import awards, mail
from tests.admin_forms import confirmed, form_on
from tests.people import crowd, person
from tests.raffles.making import draft, enter, finish, load, open_raffle, stored

pytestmark = pytest.mark.usefixtures("town")
NEW = {
    "title": "Spring",
    "slug": "spring",
    "rules": "Invented.",
    "timezone": "Europe/Paris",
    "opens_at_0": "2040-01-01",
    "opens_at_1": "09:00",
    "closes_at_0": "2040-07-01",
    "closes_at_1": "09:00",
    "min_age": 18,
    "countries": "us, ca",
    "source_kind": "drand",
    "alternates": 3,
    "claim_days": 7,
    "prizes-TOTAL_FORMS": 1,
    "prizes-INITIAL_FORMS": 0,
    "prizes-0-name": "Bicycle",
    "prizes-0-quantity": 1,
    "triggers-TOTAL_FORMS": 1,
    "triggers-INITIAL_FORMS": 0,
    "triggers-0-key": "join",
    "triggers-0-label": "Join",
    "triggers-0-kind": "once",
    "triggers-0-weight": 1,
}


@pytest.fixture
def staff(client, manager):
    client.force_login(manager)
    return client


def at(row, page="change/"):
    return f"/admin/raffles/{row._meta.model_name}/{row.pk}/{page}"


def test_times_are_typed_and_shown_in_the_raffles_zone(staff):
    assert staff.post("/admin/raffles/raffle/add/", NEW).status_code == 302
    raffle = Raffle.objects.get()
    assert (raffle.opens_at, raffle.closes_at) == (
        datetime(2040, 1, 1, 8, tzinfo=UTC),
        datetime(2040, 7, 1, 7, tzinfo=UTC),
    )
    assert (raffle.countries, staff.get(at(raffle)).text.count('value="09:00:00"')) == ("CA US", 2)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"closes_at_0": "2040-03-25", "closes_at_1": "02:30"}, "may not exist"),
        ({"closes_at_0": "2039-01-01"}, "must open before"),
        ({"source_at_0": "2040-07-01", "source_at_1": "09:00"}, "after the close"),
        ({"source_kind": "public"}, "which public value"),
        ({"triggers-0-kind": "code"}, "at least four"),
        ({"timezone": "Mars/Olympus"}, "time zone"),
        ({"countries": "us, uk"}, "UK is not a country"),
    ],
)
def test_terms_that_cannot_work_are_refused(staff, changes, message):
    assert message in staff.post("/admin/raffles/raffle/add/", NEW | changes).text
    assert not Raffle.objects.exists()


def test_published_terms_cannot_be_edited_or_deleted(staff):
    raffle = draft()
    assert "A preview of a draft" in staff.get(at(raffle, "preview/")).text
    assert staff.get("/raffles/spring/").status_code == 404
    confirmed(staff, at(raffle, "publish/"), {})
    assert "Not saved" in staff.post(at(raffle), NEW, follow=True).text
    assert (staff.post(at(raffle, "delete/")).status_code, Raffle.objects.get().timezone) == (403, "UTC")
    assert "already been published" in staff.post(at(raffle, "publish/"), follow=True).text


def test_terms_that_changed_after_the_question_are_not_published(staff):
    raffle = draft()
    answer = form_on(staff.get(at(raffle, "publish/")), "confirmed")
    Raffle.objects.update(rules="Other rules.")
    assert (staff.post(at(raffle, "publish/"), answer).status_code, Raffle.objects.get().state) == (200, "draft")


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"countries": "UK US"}, "UK is not a country"),
        ({"triggers": {"post": {"kind": "loaded", "mandatory": True}}}, "no member could do it"),
    ],
)
def test_a_draft_that_cannot_work_is_not_published(staff, terms, message):
    assert message in staff.post(at(draft(**terms), "publish/"), follow=True).text
    assert Raffle.objects.get().state == "draft"


def test_a_viewer_finds_no_draft(client):
    raffle, analyst = draft(), User.objects.create_user("analyst", is_staff=True)
    analyst.user_permissions.add(Permission.objects.get(codename="view_raffle"))
    client.force_login(analyst)
    assert [client.get(at(raffle, page)).status_code for page in ("change/", "preview/")] == [302, 404]
    assert "Spring" not in client.get("/admin/raffles/raffle/").text


@pytest.mark.thorough
def test_a_ruling_shows_the_prize_at_stake_and_undoes_no_newer_one(staff):
    raffle = open_raffle()
    enter(person())
    entrant = awards.give_spot_prize(raffle.pk, "test", prize="Mug").entrant
    assert "is not disqualified" in staff.post(at(entrant, "reinstate/"), {"note": "x"}).text
    asking = staff.post(at(entrant, "disqualify/"), {"reason": "fraud"})
    assert ("lose the spot prize “Mug”" in asking.text, Award.objects.get().status) == (True, "offered")
    staff.post(at(entrant, "disqualify/"), form_on(asking, "confirmed"))
    stale = form_on(staff.get(at(entrant, "reinstate/")), "seen") | {"note": "A mistake"}
    for reason in ("", "duplicate"):
        disqualification.rule_on_person(entrant, "colleague", reason=reason)
    page = staff.post(at(entrant, "reinstate/"), stale).text
    assert ("by colleague" in page, "A mistake" in page, Entrant.objects.get().disqualified) == (
        True,
        True,
        "duplicate",
    )


def test_correcting_a_winners_address_ends_the_link_that_went_astray(staff, tmp_path, mailoutbox):
    raffle = open_raffle()
    load(tmp_path, "bundle,trigger,weight,email\ng,post,1,rose@example.com\n")
    astray = mail.claim_link(awards.give_spot_prize(raffle.pk, "test", prize="Mug"))
    run_until_empty(["mail"])
    staff.post(at(Entrant.objects.get(), "correct-address/"), {"email": "Rose@example.org"})
    run_until_empty(["mail"])
    link = mail.claim_link(Award.objects.get())
    assert (mailoutbox[-1].to, link in mailoutbox[-1].body) == (["rose@example.org"], True)
    assert [staff.get(one).status_code for one in (astray, link)] == [404, 200]


def test_deleting_a_draft_clears_its_sets(staff, tmp_path, redis):
    raffle = draft()
    load(tmp_path, "bundle,trigger,weight\ng,a,1\n")
    staff.post(at(raffle, "delete/"), {"post": "yes"})
    run_until_empty(["raffles"])
    assert (Raffle.objects.count(), Entry.objects.count(), redis.keys("crdt:*")) == (0, 0, [])
    assert AuditRow.objects.filter(action="deleted", detail="spring").exists()


def test_every_action_is_in_the_audit_trail(staff):
    raffle = open_raffle()
    enter(person())
    for row in (Entry.objects.get(), Entrant.objects.get()):
        staff.post(at(row, "disqualify/"), {"reason": "fraud"})
        staff.post(at(row, "reinstate/"), {"note": "A mistake"})
    staff.post(at(raffle, "spot-prize/"), {"prize": "Mug"})
    assert "/prizes/" in staff.post(at(Award.objects.get(), "claim-link/"), follow=True).text
    for name in ("winners", "entrants", "entries"):
        assert staff.post(at(raffle, "export/"), {"list": name}).getvalue().count(b"\n") == 2
    staff.post(at(raffle, "extend/"), {"closes_at": "2040-01-01T00:00"})
    staff.post(at(raffle, "cancel/"), {"notice": "The sponsor left."})
    assert ", ".join(raffle.audit.filter(actor="manager").order_by("pk").values_list("action", flat=True)) == (
        "entry disqualified, entry reinstated, disqualified, reinstated, spot prize, read a claim link, "
        "exported, exported, exported, extended, cancelled"
    )
    assert "The sponsor left." in staff.get("/raffles/spring/").text


def test_someone_who_may_only_view_raffles_can_do_nothing_and_sees_no_secret(client):
    raffle = open_raffle(triggers={"join": {}, "radio": {"kind": "code", "code": "espresso"}})
    enter(person())
    award = awards.give_spot_prize(raffle.pk, "test", prize="Mug")
    analyst = User.objects.create_user("analyst", is_staff=True)
    analyst.user_permissions.add(Permission.objects.get(codename="view_raffle"))
    client.force_login(analyst)
    page = client.get(at(raffle)).text
    assert ("radio" in page, "espresso" in page, raffle.secret in page) == (True, False, False)
    pages = [
        at(raffle, f"{name}/") for name in ("publish", "extend", "cancel", "spot-prize", "draw", "upload", "export")
    ]
    pages += [at(award.entrant, f"{name}/") for name in ("change", "disqualify", "reinstate", "erase")]
    pages += [at(Entry.objects.get(), "disqualify/"), at(award, "claim-link/")]
    assert {method(page).status_code for page in pages for method in (client.get, client.post)} == {403}


@pytest.mark.thorough
def test_an_upload_is_previewed_and_then_loaded(staff):
    raffle = open_raffle()
    file = SimpleUploadedFile("fair.csv", b"\xef\xbb\xbfBundle;Trigger;Weight\r\na;fair;2\r\nb;fair;none\r\n")
    path, options = at(raffle, "upload/"), {"encoding": "utf-8", "add_triggers": "on"}
    shown = staff.post(path, options | {"file": file})
    assert ("line 3" in shown.text, Entry.objects.count(), raffle.triggers.count()) == (True, 0, 2)
    answer = options | {"token": shown.context["token"], "load": "1"}
    assert "1 entered; 2 tickets added; 1 rejected." in staff.post(path, answer, follow=True).text
    assert (stored(raffle), Load.objects.get().source) == ((1, 2), "fair.csv")
    assert "expired" in staff.post(path, answer).text


@pytest.mark.thorough
@pytest.mark.parametrize("change", ["file", "option", "raffle"])
def test_a_change_after_the_preview_is_previewed_and_not_loaded(staff, tmp_path, change):
    path, text = at(open_raffle(), "upload/"), "bundle,trigger,weight\na,join,2\n"
    answer = {"encoding": "utf-8"}
    shown = staff.post(path, answer | {"file": SimpleUploadedFile("a.csv", text.encode())})
    if change == "file":
        answer["file"] = SimpleUploadedFile("a.csv", text.replace("a,", "b,").encode())
    elif change == "option":
        answer["guests"] = "on"
    else:
        load(tmp_path, text)
    again = staff.post(path, answer | {"token": shown.context["token"], "load": "1"})
    assert ("Not loaded" in again.text, Entry.objects.count()) == (True, change == "raffle")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"bundle\n\xe9\xff\n", "file"), (b"a,b\n1,2\n", "bundle"), (b"x" * 11_000_000, "10 MB")],
    ids=range(3),
)
def test_an_unusable_upload_gets_a_reason(staff, content, message):
    shown = staff.post(at(open_raffle(), "upload/"), {"file": SimpleUploadedFile("f", content), "encoding": "utf-8"})
    said = str([*map(str, shown.context["messages"]), shown.context["form"].errors])
    assert (message in said, "--" in said, shown.context["preview"]) == (True, False, None)


@pytest.mark.thorough
def test_lists_and_search(staff):
    raffle, ada, bo = (
        open_raffle(timezone="Asia/Tokyo"),
        person(name="Émile Ada", email="ada@example.com"),
        person(name="Bo", external_id="b"),
    )
    enter(ada), enter(bo)
    finish(raffle)
    for model in (Raffle, Entrant, Entry, Award, AuditRow):
        assert model is Entrant or " JST" in staff.get(f"/admin/raffles/{model._meta.model_name}/").text
        assert staff.get(at(model.objects.last())).status_code == 200
    entrant = Entrant.objects.get(profile=ada.pk)
    for term in ("ADA@example.com", ada.id, entrant.pseudonym, "ada émile", str(entrant.profile)):
        for model in ("entrant", "entry"):
            page = staff.get(f"/admin/raffles/{model}/", {"q": term, "raffle__id__exact": raffle.pk}).text
            assert ("Ada (" in page, "Bo (" in page) == (True, False)


def test_the_dashboard_shows_the_demos_open_raffle(admin_client):
    members = [member.pk for member in crowd(4)]
    raffle = create_demo_raffles(members)
    assert sorted(Award.objects.values_list("status", flat=True)) == ["claimed", "forfeited", "offered", "offered"]
    assert stored(raffle).entries == raffle.entries.count() >= 4 + 8
    assert "Coffee for a year" in admin_client.get("/admin/").text
    health = admin_client.get("/admin/health/").text
    assert all(text in health for text in ("Coffee for a year", "Set store replicas", "invented-guests.csv"))


def test_a_double_click_gives_one_spot_prize(staff):
    path = at(open_raffle(), "spot-prize/")
    enter(person()), enter(person())
    form = form_on(staff.get(path), "seen") | {"prize": "Mug"}
    assert ([staff.post(path, form).status_code for _ in range(2)], Award.objects.count()) == ([302, 302], 1)
