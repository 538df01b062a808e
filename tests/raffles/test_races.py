"""Real threads on connections of their own. `pytest --postgres` runs them against PostgreSQL's locks."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.utils import timezone

from cmb.errors import ConflictError, DomainError
from raffles import jobs
from raffles.draw.manifest import read_manifest
from raffles.entries import earning
from raffles.lifecycle import draws, schedule
from raffles.models import Award, Entrant, Entry, Raffle
from tests.people import crowd, person
from tests.raffles.making import enter, open_raffle, stored

pytestmark = pytest.mark.django_db(transaction=True)


def together(*calls):
    """What each call returned, or the DomainError that it raised."""
    start = threading.Barrier(len(calls))

    def run(call):
        try:
            start.wait()
            return call()
        except DomainError as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_doubled_requests_enter_once_and_stay_under_the_cap():
    raffle, ada = open_raffle(cap=7, triggers={key: {"weight": 5} for key in "abc"}), person()
    together(*[lambda key=key: earning.enter(raffle, ada.pk, key) for key in "aabbcc"])
    assert (Entry.objects.count(), Entrant.objects.get().tickets, stored(raffle)) == (2, 7, (2, 7))


def test_friends_who_enter_at_once_all_credit_their_referrer():
    raffle, ada, friends = open_raffle(), person(), crowd(5)
    enter(ada)
    code = Entrant.objects.get().referral_code
    together(*[lambda one=one: earning.enter(raffle, one.pk, "join", referral_code=code) for one in friends])
    assert (Entrant.objects.get(profile=ada.pk).tickets, stored(raffle)) == (16, (11, 21))


def test_the_close_waits_for_an_entry_that_has_been_let_in(monkeypatch, time_machine):
    raffle, ada = open_raffle(), person()
    let_in, closed, join = threading.Event(), threading.Event(), earning._join

    def dawdle(*arguments):
        let_in.set()
        closed.wait(0.5)  # A close that did not wait would be done by now.
        join(*arguments)

    def close():
        assert let_in.wait(60)
        time_machine.move_to(raffle.closes_at)
        draws.close_if_due(raffle.pk)
        closed.set()

    monkeypatch.setattr(earning, "_join", dawdle)
    (_, is_new), _ = together(lambda: earning.enter(raffle, ada.pk, "join"), close)
    assert (is_new, list(read_manifest(draws.manifest_of(raffle)).weights)) == (True, [1])


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer")
def test_a_late_entry_is_answered_without_waiting_for_the_draw(time_machine):
    raffle, (ada, bea) = open_raffle(), crowd(2)
    earning.enter(raffle, ada.pk, "join")
    time_machine.move_to(raffle.closes_at)
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        draws.draw(raffle.pk, "staff")
        asks = [lambda one=one: earning.enter(raffle, one.pk, "join") for one in (ada, bea)]
        (_, is_new), refusal = pool.submit(together, *asks).result(30)
    assert (is_new, refusal.code) == (False, "raffle_not_open")


def test_the_manifest_holds_exactly_the_acknowledged_entries(time_machine):
    raffle, members = open_raffle(triggers={str(key): {} for key in range(200)}), crowd(4)
    going, acknowledged = threading.Semaphore(0), dict.fromkeys((one.pk for one in members), 0)

    def keep_entering(pk):
        for key in range(200):
            earning.enter(raffle, pk, str(key))
            acknowledged[pk] += 1
            going.release()

    def close():
        assert all(going.acquire(timeout=60) for _ in range(12))
        time_machine.move_to(raffle.closes_at)
        draws.close_if_due(raffle.pk)

    together(close, *[lambda pk=pk: keep_entering(pk) for pk in acknowledged])
    manifest = read_manifest(draws.manifest_of(raffle))
    frozen = {one.profile_id: manifest.weight_of(one.pseudonym) for one in Entrant.objects.all()}
    assert frozen == {pk: count for pk, count in acknowledged.items() if count}


def test_clicks_and_timers_draw_once():
    raffle = open_raffle()
    for member in crowd(3):
        enter(member)
    Raffle.objects.update(closes_at=timezone.now())
    click, timer = lambda: draws.draw(raffle.pk, "test"), lambda: jobs.advance(str(raffle.pk))
    *_, cancelled = together(click, click, timer, timer, lambda: schedule.cancel(raffle.pk, "test", notice="No"))
    actions = list(raffle.audit.values_list("action", flat=True))
    assert (actions.count("closed"), actions.count("drawn"), Award.objects.count()) == (1, 1, 1)
    assert isinstance(cancelled, ConflictError)
