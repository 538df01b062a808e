from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from matching.people.models import Profile
from tests.matching.accounts.visitor import DETAILS, PASSWORD, post, sign_up, ticket, works
from tests.matching.people.pictures import picture, upload
from tests.people import Person, person

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("town")]


def at_once(count, request):
    start = Barrier(count)

    def run(number):
        start.wait()
        try:
            return request(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def test_a_ticket_makes_one_account():
    proof = ticket()
    replies = at_once(4, lambda _: post("sign-up", ticket=proof, password=PASSWORD, **DETAILS))
    assert sorted(reply.status_code // 100 for reply in replies) == [2, 4, 4, 4]
    assert Profile.objects.count() == 1


def test_a_ticket_resets_one_password():
    sign_up()
    proof = ticket()
    replies = at_once(4, lambda number: post("reset-password", ticket=proof, password=f"{PASSWORD} {number}"))
    assert [works(reply.json()["token"]) for reply in replies if reply.status_code != 400] == [True]


def test_uploads_at_once_stop_at_six(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    owner = person()
    phones = [Person(owner.profile) for _ in range(8)]
    replies = at_once(8, lambda number: upload(phones[number], picture(number)))
    assert Counter(reply.status_code for reply in replies) == {201: 6, 409: 2}
    assert (len(owner.get("me/")["photos"]), len(list(tmp_path.rglob("*.jpg")))) == (6, 12)


def test_a_mailbox_makes_one_account():
    proofs = [ticket(f"ada+{number}@example.com") for number in range(4)]
    replies = at_once(4, lambda number: post("sign-up", ticket=proofs[number], password=PASSWORD, **DETAILS))
    assert sorted(reply.status_code for reply in replies) == [201, 409, 409, 409]


@pytest.mark.thorough
def test_a_block_reaches_an_account_made_in_the_same_instant():
    ann = person()
    for number in range(10):
        email = f"max{number}@example.com"
        old = person(email=email)
        assert old.request("delete", "account/").status_code == 202
        new, _ = at_once(2, lambda turn, old=old, email=email: ann.block(old) if turn else person(email=email))
        assert new.decide(ann, "like").status_code == 404
