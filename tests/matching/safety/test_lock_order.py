"""Whatever reaches several of one person's accounts takes turns, and does not deadlock."""

from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest
from django.db import connection

from cmb.errors import DomainError
from matching.people.models import Profile
from matching.people.services import update_profile
from matching.safety import sanctions
from tests.matching.accounts.test_races import at_once
from tests.matching.safety.test_following import statuses, two_live_accounts
from tests.people import person

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("town")]


def collide(*steps):
    """Run the steps at once, each pausing after its first write of a profile until the other has come as far."""
    both = Barrier(len(steps))

    def run(number):
        paused = False

        def pause(execute, sql, *rest):
            nonlocal paused
            result = execute(sql, *rest)
            if not paused and sql.startswith(f'UPDATE "{Profile._meta.db_table}"'):
                paused = True
                with suppress(BrokenBarrierError):
                    both.wait(0.3)
            return result

        with connection.execute_wrapper(pause), suppress(DomainError):
            steps[number]()

    at_once(len(steps), run)


def test_two_moderators_ban_two_accounts_of_one_person():
    first, second = two_live_accounts()
    collide(lambda: sanctions.ban(first.pk, by=None), lambda: sanctions.ban(second.pk, by=None))
    assert statuses(first, second) == ["banned", "banned"]


def test_a_ban_meets_a_change_of_address():
    first, second = two_live_accounts()
    collide(lambda: sanctions.ban(first.pk, by=None), lambda: update_profile(second.pk, email="new@example.com"))
    assert statuses(first, second) == ["banned", "banned"]


def test_a_ban_reaches_an_account_that_is_linked_that_instant():
    first, other = person(email="max@example.com"), person(email="other@example.com")
    update_profile(first.pk, email="moved@example.com")
    collide(lambda: sanctions.ban(first.pk, by=None), lambda: update_profile(other.pk, email="max@example.com"))
    assert statuses(first, other) == ["banned", "banned"]
