"""Whose tickets a file's rows become."""

import pytest
from django.core.management import CommandError, call_command

from raffles.entries import personal_data
from raffles.loading.uploads import Upload
from raffles.models import Alias, Entrant, Entry, Raffle
from tests.people import person
from tests.raffles.making import enter, load, open_raffle, stored

pytestmark = pytest.mark.usefixtures("town")
HEAD = "bundle,trigger,weight,email\n"
CARDS = [f"PC-{n},postal,{weight},rose@example.org\n" for n, weight in enumerate([1, 3, 1], 1)]
TRIGGERS = {"join": {}, "postal": {"kind": "loaded"}}


@pytest.mark.thorough
@pytest.mark.parametrize("is_member", [False, True])
def test_each_card_counts_once_in_whatever_files_it_comes(tmp_path, is_member):
    raffle = open_raffle(triggers=TRIGGERS)
    if is_member:
        person(email="rose@example.org", external_id="rose")
    for cards in (CARDS[2:], CARDS[:1], CARDS, ["PC-2,postal,3,\n"]):
        load(tmp_path, HEAD + "".join(cards))
    call_command("export_entries", tmp_path / "out.csv", raffle="spring", verbosity=0)
    assert "3 already entered" in load(tmp_path, (tmp_path / "out.csv").read_text())
    assert (Entrant.objects.get().tickets, stored(raffle)) == (5, (3, 5))


@pytest.mark.thorough
def test_a_file_that_the_release_loaded_adds_only_the_cards_that_it_lost(tmp_path):
    open_raffle(triggers=TRIGGERS)
    other = "X,post,2,rose@example.org\n"
    load(tmp_path, HEAD + CARDS[0] + other.replace("X", "PC-1"))
    Raffle.objects.update(last_unnumbered_entry=Entry.objects.latest("pk").pk)
    for _ in range(2):
        load(tmp_path, HEAD + "".join(CARDS) + other)
        assert Entrant.objects.get().tickets == 7


@pytest.mark.thorough
def test_a_rehearsal_changes_nothing_and_says_what_the_load_does():
    raffle = open_raffle(cap=4, triggers=TRIGGERS)
    rows = "".join(CARDS) + "a,join,1,al@example.org\nb,join,1,al@example.org\nc,new,2,\n"
    upload = Upload("cards.csv", (HEAD + rows).encode(), add_triggers=True)
    with upload.rehearsed(raffle) as batch:
        promised, notes = dict(batch.counts), " ".join(batch.notes)
    assert (Entrant.objects.count(), raffle.triggers.count(), stored(raffle)) == (0, 2, (0, 0))
    assert ("over the cap (line 4)" in notes, "another id (line 6)" in notes) == (True, True)
    assert (upload.load(raffle, "test").counts, stored(raffle)) == (promised, (4, promised["tickets added"]))


@pytest.mark.thorough
@pytest.mark.parametrize("address", ["other@example.org", ""])
def test_an_id_and_an_address_that_disagree(tmp_path, address):
    open_raffle(), person(external_id="1", email=address)
    with pytest.raises(CommandError, match="No row is valid"):
        load(tmp_path, HEAD + "1,postal,2,rose@example.org\n")
    load(tmp_path, HEAD + "1,postal,2,rose@example.org\n", "--guests")
    with pytest.raises(CommandError, match="No row is valid"):
        load(tmp_path, HEAD + "1,postal,2,\n")
    assert Entrant.objects.get().profile is None


@pytest.mark.thorough
def test_a_corrected_address_is_taken_and_an_old_file_does_not_undo_it(tmp_path):
    open_raffle()
    typo = HEAD + "".join(CARDS).replace("rose@", "rsoe@")
    load(tmp_path, typo + "other,postal,1,al@example.org\n")
    assert "1 addresses corrected" in load(tmp_path, HEAD + "".join(CARDS))
    load(tmp_path, typo)
    for row in ("PC-1,fair,1,stranger@example.org\n", "PC-1,postal,1,al@example.org\n"):
        with pytest.raises(CommandError, match="No row is valid"):
            load(tmp_path, HEAD + row)
    assert Entrant.objects.values_list("email", "tickets").get(bundle="PC-1") == ("rose@example.org", 5)


@pytest.mark.thorough
def test_no_card_brings_an_erased_guest_back(tmp_path):
    raffle = open_raffle()
    enter(person())
    load(tmp_path, HEAD + "".join(CARDS[:2]))
    personal_data.erase_entrant(Entrant.objects.get(profile=None), "test")
    for row in (CARDS[2], "PC-2,postal,3,\n"):
        assert "1 skipped: a guest has been erased" in load(tmp_path, HEAD + row)
    kept = str([list(model.objects.values()) for model in (Alias, Entrant, Entry)])
    assert (stored(raffle), "PC-" in kept, "rose" in kept) == ((1, 1), False, False)


def test_a_mistyped_trigger_is_not_added():
    raffle = open_raffle(triggers=TRIGGERS)
    load = Upload("cards.csv", (HEAD + "g,postl,1,\n").encode()).load(raffle, "test")
    assert (load.rejected, "postal" in load.problems[0], raffle.triggers.count()) == (1, True, 2)
