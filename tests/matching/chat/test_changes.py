import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from benchmarks.servers import wait_until
from cmb.errors import NotFoundError
from matching.chat import changes
from matching.chat.messages import mark_read, send_message
from matching.chat.models import Change, Message
from matching.decisions.matches import end_match
from matching.safety import sanctions
from tests.matching.chat.talking import App, everything, say, send, texts
from tests.people import crowd, matched_pair, person


def matched_with(member, others):
    for other in others:
        other.like(member)
    return [member.like(other)["id"] for other in others]


def closing(function, *arguments):
    try:
        return function(*arguments)
    finally:
        connection.close()


def test_each_change_comes_once_and_in_order(town):
    ann, bo, match = matched_pair()
    app = App(ann)
    (made,) = app.sync()
    assert made == {"type": "match", "match_id": match, "match": ann.get(f"matches/{match}/")}
    message = say(ann, match)
    bo.post(f"matches/{match}/read/")
    sent, read = app.sync(limit=1)
    assert (sent["message"], read["read"]["their_read_until"]) == (message, message["created_at"])
    assert app.sync() == []
    bo.request("delete", f"matches/{match}/")
    assert app.sync() == [{"type": "unmatch", "match_id": match}]


def test_a_new_device_may_start_from_now(town):
    ann, bo, match = matched_pair()
    page = ann.get("changes/?cursor=now")
    assert page["results"] == []
    message = say(bo, match)
    assert [one["message"]["id"] for one in ann.get(f"changes/?cursor={page['cursor']}")["results"]] == [message["id"]]


def test_a_cursor_outlives_a_return_to_an_older_database(town):
    ann, bo, match = matched_pair()
    app = App(ann)
    with transaction.atomic():
        for _ in range(3):
            say(bo, match, "Lost")
        app.sync()
        transaction.set_rollback(True)
    message = say(bo, match, "After the restore")
    bo.post(f"matches/{match}/read/")
    assert [one.get("message", {}).get("id") for one in app.sync()] == [message["id"], None]


def test_a_server_whose_clock_is_behind_still_numbers_changes_upwards(town, monkeypatch):
    ann, bo, match = matched_pair()
    app = App(ann)
    app.sync()
    monkeypatch.setattr(changes, "clock", lambda: 1)
    say(bo, match)
    ann.post(f"matches/{match}/read/")
    assert [one["type"] for one in app.sync()] == ["message", "read"]


def test_another_members_cursor_is_refused(town):
    ann, bo, _ = matched_pair()
    for cursor in (bo.get("changes/")["cursor"], "1", "1.x", "%00"):
        assert list(ann.request("get", f"changes/?cursor={cursor}").json()["error"]["fields"]) == ["cursor"]


def test_read_marks_do_not_pile_up(town):
    ann, bo, match = matched_pair()
    for _ in range(3):
        say(ann, match)
        bo.post(f"matches/{match}/read/")
    assert Change.objects.filter(kind="read").count() == 2


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(3))
def test_an_app_that_follows_the_changes_agrees_with_the_lists(town, seed):
    chance = random.Random(seed)
    ann, others, barred = person(), [], set()
    matches, app = [], App(ann)
    for step in range(120):
        action = chance.choices(["match", "say", "read", "unmatch", "ban", "sync"], [2, 10, 4, 1, 2, 3])[0]
        if action == "match" or not matches:
            others.append(person())
            matches += matched_with(ann, others[-1:])
        other, match = chance.choice(list(zip(others, matches, strict=True)))
        actor = chance.choice([ann, other])
        if action == "say":
            send(actor, match, f"step {step}")
        elif action == "read":
            actor.post(f"matches/{match}/read/")
        elif action == "unmatch":
            actor.request("delete", f"matches/{match}/")
        elif action == "ban":
            (sanctions.unban if other in barred else sanctions.ban)(other.pk, by=None)
            barred ^= {other}
        elif action == "sync":
            app.sync(limit=chance.randint(1, 5))
    listed = everything(ann, "matches/")
    for device in (app, App(ann)):
        device.sync()
        assert device.conversations() == {one["id"]: texts(ann, one["id"]) for one in listed}
    for one in listed:
        theirs = [m for m in everything(ann, f"matches/{one['id']}/messages/") if m["sender"] != ann.id]
        assert one["unread"] == sum(m["created_at"] > (one["my_read_until"] or "") for m in theirs)
    assert ann.get("unread/")["messages"] == sum(one["unread"] for one in listed)


@pytest.mark.postgres
def test_a_change_that_commits_late_is_not_skipped(transactional_db):
    ann, (slow, quick) = person(), crowd(2)
    slow_match, quick_match = matched_with(ann, [slow, quick])
    app, written, release = App(ann), threading.Event(), threading.Event()
    app.sync()

    def send_slowly():
        with transaction.atomic():
            send_message(slow.pk, slow_match, text="slow", client_id="1")
            written.set()
            release.wait(60)

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(closing, send_slowly)
        assert written.wait(60)
        second = pool.submit(closing, say, quick, quick_match, "quick")
        wait_until(lambda: second.done() or someone_waits(), "the second message")
        app.sync()
        release.set()
        first.result(), second.result()
    app.sync()
    assert app.conversations() == {slow_match: ["slow"], quick_match: ["quick"]}


@pytest.mark.thorough
def test_people_who_all_talk_at_once_lose_nothing_and_never_deadlock(transactional_db):
    people = crowd(4)
    pairs = [(one, other) for index, one in enumerate(people) for other in people[:index]]
    talks = [(one, other, matched_with(one, [other])[0]) for one, other in pairs]
    app, received = App(people[0]), []

    def chatter(one, other, match):
        for number in range(10):
            for sender in (one, other, other):  # The third is a retry.
                send_message(sender.pk, match, text=str(number), client_id=str(number))
            mark_read(one.pk, match)

    with ThreadPoolExecutor(len(talks)) as pool:
        running = [pool.submit(closing, chatter, *talk) for talk in talks]
        while not all(one.done() for one in running):
            received += app.sync(limit=5)
        for one in running:
            one.result()
    received += app.sync()
    assert sum(change["type"] == "message" for change in received) == 3 * 20
    assert all(said == texts(people[0], match) for match, said in app.conversations().items())


def test_no_message_lands_after_an_unmatch(transactional_db):
    ann, bo, match = matched_pair()

    def chatter():
        for number in range(10_000):
            send_message(ann.pk, match, text="Hi", client_id=str(number))

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(closing, chatter)
        wait_until(Message.objects.exists, "a message")
        end_match(ann.pk, bo.pk)
        at_the_end = Message.objects.count()
        assert isinstance(running.exception(), NotFoundError)
    assert Message.objects.count() == at_the_end
    assert list(Change.objects.exclude(kind="like").values_list("kind", flat=True)) == ["unmatch"] * 2


def test_a_message_brings_the_unread_count_so_that_no_app_counts_it_twice(town):
    ann, bo, match = matched_pair()
    say(bo, match)
    say(bo, match)
    made, *messages = App(ann).sync()
    assert [made["match"]["unread"], *(one["read"]["unread"] for one in messages)] == [2, 2, 2]
