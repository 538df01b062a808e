import csv
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from benchmarks.servers import redis_server
from crdt import Store
from raffles.entries import disqualification, personal_data
from raffles.lifecycle import schedule
from raffles.models import Entrant, Entry, Raffle
from tests.people import person
from tests.raffles.making import close, draft, enter, finish, load, open_raffle, stored

pytestmark = pytest.mark.usefixtures("town")
HEAD = "bundle,trigger,weight,at,occurrence,email\n"


def tickets():
    return {one.profile.external_id if one.profile else one.bundle: one.tickets for one in Entrant.objects.all()}


def test_members_and_guests_load_once(tmp_path):
    raffle, ada = open_raffle(), person(external_id="007")
    person(external_id="bo", email="bo@example.com")
    enter(ada)
    rows = "007,join,1,,,\n007,Survey,5,,,\n7,survey,4,,,\nx,survey,2,,,BO@example.com\n"
    rows += "g1,survey,3,,,guest@example.com\ng2,post,1,,,guest@example.com\n"
    assert "5 entered" in load(tmp_path, HEAD + rows)
    assert "6 already entered" in load(tmp_path, HEAD + rows)
    assert (tickets(), stored(raffle)) == ({"007": 6, "7": 4, "bo": 2, "g1": 4}, (6, 16))


def test_guests_may_have_ids_like_members(tmp_path):
    open_raffle(), person(external_id="1")
    load(tmp_path, "bundle,trigger,weight\n1,post,2\n", "--guests")
    assert Entrant.objects.get().profile is None


def test_a_guest_who_signs_up_is_still_one_person(tmp_path):
    raffle = open_raffle()
    load(tmp_path, HEAD + "g,post,3,,,ada@example.com\n")
    ada = person(email="ada@example.com")
    enter(ada)
    load(tmp_path, HEAD + "g,post,3,,,\n")
    assert (Entrant.objects.count(), ada.get("raffles/spring/me/")["tickets"], stored(raffle)) == (1, 4, (2, 4))


def test_a_file_loaded_before_and_after_its_profiles_enters_people_once(tmp_path):
    raffle, text = open_raffle(), "bundle,trigger,weight\nada,post,3\nbo,post,2\n"
    load(tmp_path, text)
    ada = person(external_id="ada")
    enter(person(external_id="bo"))
    assert "1 skipped: in the raffle both as a guest and as a member" in load(tmp_path, text)
    assert (ada.get("raffles/spring/me/")["tickets"], stored(raffle)) == (3, (3, 6))


def test_a_later_file_gives_a_guest_an_address_which_a_ban_then_follows(tmp_path):
    raffle = open_raffle()
    load(tmp_path, HEAD + "g,post,3,,,\n")
    load(tmp_path, HEAD + "g,post,3,,,ada@example.com\n")
    person(email="ada@example.com", status="banned")
    assert finish(raffle).removals.get().reason == "banned"


def test_the_cap_eligibility_and_mandatory_triggers_hold(tmp_path):
    raffle = open_raffle(cap=6, min_age=25, triggers={"join": {"mandatory": True}})
    person(external_id="young", age=20), person(external_id="banned", status="banned"), person(external_id="ada")
    rows = "young,a,1\nbanned,a,1\nada,a,9\nguest,a,4\nguest,b,4\nguest,c,4\n"
    said = load(tmp_path, "bundle,trigger,weight\n" + rows)
    for outcome in (
        "1 skipped: a member is not eligible",
        "1 skipped: over the cap",
        "2 cut down",
        "1 people who do not",
    ):
        assert outcome in said
    assert tickets() == {"ada": 0, "guest": 6}
    load(tmp_path, "bundle,trigger,weight\nada,join,1\n")
    assert (tickets(), stored(raffle)) == ({"ada": 6, "guest": 6}, (4, 12))


def test_a_trigger_made_mandatory_after_a_load_binds_from_publishing(tmp_path):
    raffle, _ = draft(), person(external_id="ada")
    load(tmp_path, "bundle,trigger,weight\nada,survey,2\n")
    raffle.triggers.filter(key="join").update(mandatory=True)
    schedule.publish(raffle.pk, "test")
    assert (tickets(), stored(raffle)) == ({"ada": 0}, (0, 0))


def test_daily_rows_take_the_raffles_day(tmp_path):
    open_raffle(timezone="Asia/Tokyo", triggers={"daily": {"kind": "daily"}})
    load(tmp_path, HEAD + "g,daily,1,2026-01-01T14:59:00Z,,\ng,daily,1,2026-01-01T15:00:00Z,,\n")
    assert sorted(Entry.objects.values_list("occurrence", flat=True)) == ["2026-01-01", "2026-01-02"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "rows",
    [
        "g,a,0,,,\n",
        "g,a,1.5,,,\n",
        "g,a:b,1,,,\n",
        "g,join,1,,second,\n",
        "g,a,1,2999-01-01,,\n",
        "g,a,1,,,nobody\n",
        "g,a,1,,,\ng,a,2,,,\n",
        "g,a,1,,,a@example.com\ng,b,1,,,b@example.com\n",
    ],
)
def test_a_bad_row_stops_the_load(tmp_path, rows):
    open_raffle()
    with pytest.raises(CommandError, match="cannot be loaded, so nothing was"):
        load(tmp_path, HEAD + "good,a,1,,,\n" + rows)
    assert not Entry.objects.exists()


def test_a_reload_undoes_no_ruling_and_no_erasure(tmp_path):
    raffle, text = open_raffle(), "bundle,trigger,weight\ncheat,a,2\nleaver,a,3\n"
    load(tmp_path, text)
    disqualification.rule_on_person(Entrant.objects.get(bundle="cheat"), "test", reason="fraud")
    personal_data.erase_entrant(Entrant.objects.get(bundle="leaver"), "test")
    assert "1 skipped: a guest has been erased" in load(tmp_path, text + "cheat,b,1\n")
    assert stored(raffle) == (0, 0)


def test_the_raffle_must_exist_and_not_have_closed(tmp_path):
    text = "bundle,trigger,weight\ng,a,1\n"
    with pytest.raises(CommandError, match="--create"):
        load(tmp_path, text)
    load(tmp_path, text, "--create", "--dry-run")
    assert not Raffle.objects.exists()
    load(tmp_path, text, "--create")
    assert (Raffle.objects.get().state, stored(Raffle.objects.get())) == ("draft", (1, 1))
    close(open_raffle("over"))
    with pytest.raises(CommandError, match="closed"):
        load(tmp_path, text, slug="over")


def test_people_whose_rows_span_chunks(tmp_path):
    raffle = open_raffle(cap=1400)
    load(tmp_path, HEAD + "".join(f"g{n % 3},visit,1,,{n},\n" for n in range(4500)))
    assert (tickets(), stored(raffle)) == ({"g0": 1400, "g1": 1400, "g2": 1400}, (4200, 4200))


def test_an_export_is_safe_in_a_spreadsheet_and_loads_again(tmp_path):
    raffle, copy, path = open_raffle(), open_raffle("copy"), tmp_path / "out.csv"
    enter(person(external_id="ada"))
    load(tmp_path, "bundle,trigger,weight\n=1+1,@sum,4\n")
    call_command("export_entries", path, raffle="spring", verbosity=0)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert [(row["bundle"], row["trigger"]) for row in rows] == [("ada", "join"), ("'=1+1", "'@sum")]
    load(tmp_path, path.read_text(), slug="copy")
    assert (stored(copy), copy.entrants.get(profile=None).bundle) == (stored(raffle), "=1+1")


@pytest.fixture(scope="module")
def farm():
    with redis_server() as url:
        yield url


@pytest.mark.parametrize("layout", ["A", "B"])
def test_a_raffle_moves_in_from_roshi(farm, layout, monkeypatch):
    monkeypatch.setattr("raffles.loading.roshi.PAGE", 3)
    raffle, store, at = open_raffle(), Store(farm), timezone.now().replace(microsecond=0) - timedelta(days=1)
    weights = {"user:1:like": 3, "user:1:share": 11, "2:like": 3, "gone:like": 1}
    members = {f"{entry}:{n}": at.timestamp() * 1000 for entry, weight in weights.items() for n in range(weight)}
    members = members if layout == "A" else weights
    store.insert([(layout, member, score) for member, score in members.items()])
    store.delete([(layout, member, score) for member, score in members.items() if member.startswith("gone")])
    call_command("load_entries", farm, raffle="spring", roshi_key=layout, layout=layout, add_triggers=True, verbosity=0)
    assert (tickets(), stored(raffle)) == ({"user:1": 14, "2": 3}, (3, 17))
    assert layout == "B" or {entry.at for entry in Entry.objects.all()} == {at}


def test_a_wrong_key_or_layout_is_named(farm):
    open_raffle()
    Store(farm).insert([("odd", "1:like", 3)])
    with pytest.raises(CommandError, match="nothing under that key"):
        call_command("load_entries", farm, raffle="spring", roshi_key="missing", layout="B")
    with pytest.raises(CommandError, match="as layout A has it"):
        call_command("load_entries", farm, raffle="spring", roshi_key="odd", layout="A")
