from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest
from django.utils import timezone
from PIL import Image

from cmb.durability import outbox
from cmb.queue.worker import run_until_empty
from matching.people import photos
from matching.people.services import update_profile
from raffles.entries import disqualification
from raffles.lifecycle import schedule
from raffles.models import Entrant, Entry
from tests.people import crowd, matched_pair, person
from tests.raffles.making import close, draft, enter, open_raffle, refusal, stored

pytestmark = pytest.mark.usefixtures("town")


def mine(member):
    return member.get("raffles/spring/me/")


def test_a_repeated_request_enters_once_and_is_answered_after_the_close():
    raffle, ada = open_raffle(triggers={"join": {"weight": 4}}), person()
    first, second = enter(ada), enter(ada)
    assert (first.status_code, second.status_code, first.json()) == (201, 200, second.json())
    assert stored(raffle) == (1, 4)
    close(raffle)
    assert enter(ada).json() == first.json()
    assert refusal(enter(person())) == (409, "raffle_not_open")


def test_lists_show_published_raffles_with_their_counts_and_no_code():
    draft("hidden")
    open_raffle("later", opens_at=timezone.now() + timedelta(days=1))
    open_raffle(triggers={"join": {"weight": 2}, "radio": {"kind": "code", "code": "espresso"}})
    ada = person()
    enter(ada)
    page = ada.get("raffles/")
    assert [(one["slug"], one["state"], one["entries"], one["tickets"]) for one in page["results"]] == [
        ("later", "scheduled", 0, 0),
        ("spring", "open", 1, 2),
    ]
    assert "espresso" not in str(page)
    assert ada.get("raffles/?state=open")["results"] == [ada.get("raffles/spring/")]
    assert ada.request("get", "raffles/hidden/").status_code == enter(ada, slug="hidden").status_code == 404
    assert refusal(enter(ada, slug="later")) == (409, "raffle_not_open")


def test_my_entries_and_odds_are_mine_alone():
    open_raffle(triggers={"join": {}, "share": {"weight": 2}})
    ada, bo, cy = crowd(3)
    enter(ada), enter(ada, "share"), enter(bo)
    assert (mine(ada)["tickets"], mine(ada)["total_tickets"], mine(ada)["odds"]) == (3, 4, 0.75)
    assert [one["available"] for one in mine(bo)["triggers"]] == [False, True]
    assert (mine(cy)["pseudonym"], mine(cy)["odds"]) == (None, 0)
    assert [one["trigger"] for one in ada.get("raffles/spring/entries/")["results"]] == ["share", "join"]
    assert cy.get("raffles/spring/entries/")["results"] == []


@pytest.mark.parametrize(
    ("midnight", "hours_in_day"),
    [(datetime(2030, 3, 10, 5, tzinfo=UTC), 23), (datetime(2030, 11, 3, 4, tzinfo=UTC), 25)],
)
def test_a_day_is_the_raffles_own_across_daylight_saving(time_machine, midnight, hours_in_day):
    time_machine.move_to(midnight - timedelta(days=1), tick=False)
    open_raffle(timezone="America/New_York", triggers={"daily": {"kind": "daily"}})
    ada, second, day = person(), timedelta(seconds=1), timedelta(hours=hours_in_day)
    statuses = []
    for moment in (midnight - second, midnight, midnight + day - second, midnight + day):
        time_machine.move_to(moment, tick=False)
        statuses.append(enter(ada, "daily").status_code)
    assert statuses == [201, 201, 200, 201]


def test_guesses_at_a_code_are_limited():
    open_raffle(triggers={"radio": {"kind": "code", "code": "Flat White"}})
    ada, bo = crowd(2)
    assert {refusal(enter(ada, "radio", code=f"guess {n}")) for n in range(10)} == {(400, "wrong_code")}
    limited = enter(ada, "radio", code="Flat White")
    assert (limited.status_code, "Retry-After" in limited) == (429, True)
    assert enter(bo, "radio", code=" flatwhite").status_code == 201
    assert {enter(bo, "radio", code="flatwhite").status_code for _ in range(12)} == {200}


def test_a_referral_is_credited_once_when_the_friend_first_enters():
    raffle, (ada, bo, cy) = open_raffle(), crowd(3)
    assert refusal(ada.request("get", "raffles/spring/referral/")) == (409, "enter_first")
    enter(ada)
    code = ada.get("raffles/spring/referral/")["code"]
    assert refusal(enter(ada, referral_code=code)) == (400, "self_referral")
    assert refusal(enter(ada, "friend")) == (400, "automatic")
    assert refusal(enter(cy, referral_code="NOBODY")) == (400, "unknown_referral")
    assert [enter(bo, referral_code=code.lower()).status_code for _ in range(2)] == [201, 200]
    enter(ada, referral_code=bo.get("raffles/spring/referral/")["code"])
    assert ada.get("raffles/spring/referral/")["friends"] == 1
    assert ([mine(one)["tickets"] for one in (ada, bo, cy)], stored(raffle)) == ([4, 1, 0], (3, 5))


@pytest.mark.parametrize(
    ("age", "country", "status"), [(21, "US", 201), (30, "CA", 201), (20, "US", 403), (31, "US", 403), (25, "", 403)]
)
def test_eligibility(age, country, status):
    open_raffle(min_age=21, max_age=30, countries="CA US")
    ada = person(age=age, country=country)
    assert (enter(ada).status_code, mine(ada)["eligible"]) == (status, status == 201)


def test_the_cap_cuts_the_last_entry_and_refuses_the_next():
    raffle, ada = open_raffle(cap=7, triggers={key: {"weight": 5} for key in "abc"}), person()
    assert [enter(ada, key).json()["weight"] for key in "ab"] == [5, 2]
    assert refusal(enter(ada, "c")) == (409, "cap_reached")
    assert stored(raffle) == (2, 7)


def test_nothing_counts_until_what_is_mandatory_is_done_and_the_cap_leaves_room_for_it():
    triggers = {"join": {"mandatory": True}, "share": {}, "match": {"kind": "first_match", "weight": 9}}
    raffle = open_raffle(cap=6, triggers=triggers)
    ada, _, _ = matched_pair()
    assert refusal(enter(ada, "share")) == (409, "mandatory_first")
    assert stored(raffle) == (0, 0)
    assert enter(ada).json()["counts"]
    assert (stored(raffle), mine(ada)["tickets"]) == ((2, 6), 6)


def test_only_the_first_match_while_open_earns():
    earlier, _, _ = matched_pair()
    raffle = open_raffle(triggers={"match": {"kind": "first_match", "weight": 5}})
    ada, bo, _ = matched_pair()
    cy = person()
    ada.like(cy), cy.like(ada)
    assert ([mine(one)["tickets"] for one in (earlier, ada, bo, cy)], stored(raffle)) == ([0, 5, 5, 5], (3, 15))


def test_completing_a_profile_earns_and_one_completed_earlier_can_ask():
    def with_photo(**fields):
        member, picture = person(**fields), BytesIO()
        Image.new("RGB", (640, 640)).save(picture, "JPEG")
        photos.add_photo(member.pk, BytesIO(picture.getvalue()))
        return member

    earlier = with_photo(bio="Hello")
    open_raffle(triggers={"profile": {"kind": "profile_completed", "weight": 2}})
    ada = with_photo()
    assert refusal(enter(ada, "profile")) == (409, "profile_incomplete")
    ada.change(bio="Hello")
    assert (mine(ada)["tickets"], mine(earlier)["tickets"], enter(earlier, "profile").status_code) == (2, 0, 201)


def test_disqualifying_and_reinstating_reach_the_store_even_if_the_clock_goes_back(time_machine):
    raffle, ada = open_raffle(triggers={"join": {}, "share": {"weight": 5}, "more": {}}), person()
    enter(ada), enter(ada, "share")
    entrant, entry = Entrant.objects.get(), Entry.objects.get(weight=5)
    time_machine.move_to(raffle.opens_at, tick=False)
    disqualification.rule_on_entry(entry, "test", reason="fraud")
    assert (stored(raffle), enter(ada, "share").json()["disqualified"]) == ((1, 1), "fraud")
    disqualification.rule_on_person(entrant, "test", reason="duplicate")
    assert (stored(raffle), refusal(enter(ada, "more"))) == ((0, 0), (403, "disqualified"))
    disqualification.rule_on_person(entrant, "test", reason="")
    assert stored(raffle) == (1, 1)
    disqualification.rule_on_entry(entry, "test", reason="")
    assert (stored(raffle), mine(ada)["tickets"]) == ((2, 6), 6)


def test_a_ban_takes_tickets_away_until_it_is_lifted():
    raffle, ada = open_raffle(), person()
    enter(ada)
    update_profile(ada.pk, status="banned")
    assert stored(raffle) == (0, 0)
    update_profile(ada.pk, status="active")
    assert stored(raffle) == (1, 1)


def test_entering_works_while_redis_is_down(redis_down):
    raffle, ada = open_raffle(triggers={"join": {}, "radio": {"kind": "code", "code": "espresso"}}), person()
    with redis_down():
        assert (enter(ada).status_code, enter(ada, "radio", code="guess").status_code) == (201, 503)
        assert (mine(ada)["tickets"], mine(ada)["total_tickets"], mine(ada)["odds"]) == (1, None, None)
    outbox.catch_up("raffles.index_entries")
    assert stored(raffle) == (1, 1)


def test_entering_works_while_the_farm_is_down(store_down):
    raffle, ada = open_raffle(), person()
    bring_back = store_down()
    assert (enter(ada).status_code, ada.get("raffles/spring/")["tickets"]) == (201, None)
    bring_back()
    run_until_empty(["raffles"])
    assert stored(raffle) == (1, 1)


def test_a_cancelled_raffle_takes_no_entries():
    schedule.cancel(open_raffle().pk, "test", notice="The sponsor left.")
    assert refusal(enter(person())) == (409, "raffle_not_open")
