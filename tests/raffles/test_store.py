import random

import pytest

from cmb import indexes
from cmb.durability import repair
from cmb.errors import ConflictError, DomainError, UnavailableError
from cmb.queue.worker import run_until_empty
from crdt import get_store
from matching.people.models import Profile
from matching.people.services import update_profile
from raffles import jobs
from raffles.entries import disqualification, earning, personal_data
from raffles.models import Entrant, Entry, Raffle
from raffles.prizes import awards
from raffles.tickets import indexing
from tests.people import crowd, person
from tests.raffles.making import close, enter, load, open_raffle, stored

pytestmark = pytest.mark.usefixtures("town")


def test_the_layout_is_a_set_for_each_weight():
    raffle, ada = open_raffle(triggers={"join": {"weight": 25}}), person()
    enter(ada)
    (record,) = get_store().select([f"raffle:{raffle.pk}:25"])[0]
    assert (record.member.decode(), record.score) == (f"{Entrant.objects.get().pk}:join:", Entry.objects.get().version)


def test_an_emptied_redis_is_unknown_and_then_rebuilt(redis):
    raffle, ada = open_raffle(), person()
    enter(ada)
    redis.flushall()
    assert ada.get("raffles/spring/")["tickets"] is None
    with pytest.raises(UnavailableError):
        awards.give_spot_prize(raffle.pk, "test", prize="Mug")
    repair.rebuild_indexes()
    assert ada.get("raffles/spring/")["tickets"] == 1


def test_a_farm_that_drifts_unnoticed_is_rebuilt():
    raffle = open_raffle()
    enter(person())
    assert not indexing.has_drifted(raffle)
    get_store().insert([(f"raffle:{raffle.pk}:1", "0:stray:", 1)])
    jobs.compare_with_sql()
    run_until_empty(["raffles"])
    assert stored(raffle) == (1, 1)


def test_a_rebuild_does_not_wait_for_a_farm_that_is_down(store_down):
    raffle, ada = open_raffle(), person()
    enter(ada)
    bring_back = store_down()
    assert repair.rebuild_indexes(force=True)
    bring_back()
    assert ada.get("raffles/spring/")["tickets"] is None
    run_until_empty(["raffles"])
    assert (ada.get("raffles/spring/")["tickets"], stored(raffle)) == (1, (1, 1))


def test_spot_prizes_are_confirmed_in_sql_and_go_to_a_person_once(tmp_path):
    raffle, banned = open_raffle(), person(external_id="banned")
    load(tmp_path, "bundle,trigger,weight\nbanned,a,50\nheavy,a,50\nlight,a,1\n")
    Profile.objects.filter(pk=banned.pk).update(status="banned")  # The store has not heard.
    won = {awards.give_spot_prize(raffle.pk, "test", prize="Mug").entrant.bundle for _ in range(2)}
    assert won == {"heavy", "light"}
    with pytest.raises(ConflictError, match="No entrant"):
        awards.give_spot_prize(raffle.pk, "test", prize="Mug")


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(3))
def test_store_totals_and_manifest_agree_with_brute_force(seed):
    triggers = {"join": {"mandatory": True}, "a": {"weight": 4}, "b": {"weight": 7}, "friend": {"kind": "referral"}}
    raffle, members, chance = open_raffle(cap=10, triggers=triggers), crowd(5), random.Random(seed)

    def some(rows):
        return chance.choice(list(rows.order_by("pk")) or [None])

    for _ in range(60):
        member, step, reason = chance.choice(members), chance.random(), chance.choice(["", "", "fraud"])
        try:
            if step < 0.6:
                code = some(Entrant.objects.values_list("referral_code", flat=True)) or ""
                earning.enter(raffle, member.pk, chance.choice(["join", "a", "b"]), referral_code=code)
            elif step < 0.7:
                update_profile(member.pk, status=chance.choice(["banned", "active", "active"]))
            elif step < 0.72:
                personal_data.erase(member.pk)
            elif entry := some(Entry.objects):
                rule = disqualification.rule_on_entry if step < 0.9 else disqualification.rule_on_person
                rule(entry if step < 0.9 else entry.entrant, "test", reason=reason)
        except DomainError:
            continue

    expected = []
    for entrant in Entrant.objects.filter(disqualified="", profile__status="active"):
        good = [entry for entry in entrant.entries.all() if not entry.disqualified]
        if any(entry.trigger.key == "join" for entry in good):
            expected += [entry.weight for entry in good]
        assert sum(entry.weight for entry in entrant.entries.all()) <= 10
    assert expected
    assert stored(raffle) == (len(expected), sum(expected))
    close(raffle)
    assert indexing.totals([Raffle.objects.get()])[raffle.pk] == (len(expected), sum(expected))


def test_totals_are_shown_while_another_index_cannot_be_rebuilt(own_hooks, monkeypatch):
    raffle = open_raffle()
    enter(person())
    monkeypatch.setattr(repair, "_retry_at", {})
    indexes.register(indexes.Index("broken", 1, [], lambda: 1 / 0))
    repair.rebuild_indexes()
    assert repair.outdated_indexes() == ["broken"]
    assert indexing.totals([Raffle.objects.get()]) == {raffle.pk: (1, 1)}
