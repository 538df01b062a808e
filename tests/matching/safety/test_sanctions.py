from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from cmb.errors import ConflictError, DomainError
from cmb.queue.registry import JOBS
from matching.people.models import Profile
from matching.safety import reports, sanctions
from tests.matching.chat.talking import App, say, send
from tests.people import crowd, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")


def suspend(member, days):
    return sanctions.suspend(member.pk, until=timezone.now() + timedelta(days=days), by=None)


def status_after(member, days):
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        JOBS["sanctions.lift_expired"]()
    return Profile.objects.get(pk=member.pk).status


def record(member):
    return [one.kind for one in member.profile.sanctions.order_by("pk")]


def test_a_warning_reaches_the_member_and_closes_the_report(admin_user):
    ann, bo = crowd(2)
    report = reports.file_report(ann.pk, bo.pk, reason="spam")
    sanctions.warn(bo.pk, by=admin_user, reason="No links, please.", report=report)
    (told,) = bo.get("notifications/")["results"]
    assert (told["kind"], told["data"]) == ("warning", {"reason": "No links, please."})
    report.refresh_from_db()
    assert (report.status, report.closed_by) == ("actioned", admin_user)


def test_a_ban_locks_out_and_hides_until_it_is_lifted():
    ann, bo, match = matched_pair()
    cy, app = person(), App(ann)
    say(bo, match, "Hi")
    app.sync()
    sanctions.ban(bo.pk, by=None)
    assert send(bo, match).status_code == 401
    assert send(ann, match).status_code == 404
    assert cy.feed() == [ann.id]
    assert ann.get("unread/") == {"messages": 0, "notifications": 0, "likes": 0}
    assert app.sync() == [{"type": "unmatch", "match_id": match}]
    sanctions.unban(bo.pk, by=None)
    app.sync()
    assert app.conversations() == {match: ["Hi"]}
    assert bo.id in person().feed()
    assert record(bo) == ["ban", "unban"]


def test_a_suspension_lifts_by_itself_and_keeps_a_pause():
    ann = person()
    ann.change(paused=True)
    suspend(ann, 1)
    suspend(ann, 3)
    assert [status_after(ann, days) for days in (0, 2, 4, 5)] == ["banned", "banned", "paused", "paused"]
    assert record(ann) == ["suspension", "suspension", "expiry"]


def test_the_end_of_a_suspension_lifts_no_later_ban_and_revives_nobody():
    banned, erased = crowd(2)
    for member in (banned, erased):
        suspend(member, 1)
    sanctions.ban(banned.pk, by=None)
    Profile.objects.filter(pk=erased.pk).update(status="deleted")
    assert (status_after(banned, 2), status_after(erased, 2)) == ("banned", "deleted")


def test_someone_loaded_as_banned_stays_so_until_unbanned():
    ann = person(status="banned")
    with pytest.raises(ConflictError, match="already banned"):
        suspend(ann, 1)
    sanctions.unban(ann.pk, by=None)
    assert status_after(ann, 0) == "active"


def test_steps_that_make_no_sense_are_refused_and_not_recorded():
    ann, erased = person(), person(status="deleted")
    for step, words in (
        (lambda: sanctions.unban(ann.pk, by=None), "neither"),
        (lambda: suspend(ann, -1), "future"),
        (lambda: sanctions.warn(ann.pk, by=None, reason=" "), "reason"),
        (lambda: sanctions.ban(erased.pk, by=None), "erased"),
    ):
        with pytest.raises(DomainError, match=words):
            step()
    assert record(ann) == record(erased) == []
