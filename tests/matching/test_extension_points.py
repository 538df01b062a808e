"""What an outside app can rely on."""

import pytest
from django.core.exceptions import ImproperlyConfigured

from cmb import personal_data
from cmb.errors import ConflictError
from cmb.events import Delivery, subscriber
from matching.accounts.erasure import erase_account
from matching.chat.events import MessageSent
from matching.decisions.events import Liked, Matched, MatchEnded
from matching.people.checks import check_personal_data
from matching.people.events import Changed, Erased, Joined
from matching.people.models import Block
from matching.safety import sanctions
from matching.safety.events import Reported, Sanctioned
from tests.people import crowd

pytestmark = pytest.mark.usefixtures("town", "own_hooks")


@pytest.mark.parametrize("delivery", Delivery)
def test_each_step_of_a_membership_is_published_once(delivery):
    heard = []
    types = (Joined, Changed, Liked, Matched, MessageSent, MatchEnded, Reported, Sanctioned, Erased)
    subscriber("all", *types, delivery=delivery)(heard.append)
    ann, bo = crowd(2)
    ann.change(bio="New")
    for _ in range(2):
        ann.like(bo)
        match = bo.like(ann)["id"]
        assert bo.post(f"matches/{match}/messages/", {"text": "Hi", "client_id": "1"}).status_code < 300
    for _ in range(2):
        assert ann.post("reports/", {"profile": bo.id, "reason": "spam", "block": True}).status_code == 201
    sanctions.warn(bo.pk, by=None, reason="Stop.")
    for _ in range(2):
        erase_account(bo.pk)
    assert [type(event) for event in heard] == [Joined, Joined, Changed, Liked, *types[2:]]
    assert heard[3:5] == [Liked(ann.pk, bo.pk), Liked(bo.pk, ann.pk)]
    assert heard[-1] == Erased(bo.pk, bo.id, bo.id)


def test_a_subscriber_in_the_transaction_can_refuse_a_like():
    @subscriber("refuse", Liked, delivery=Delivery.IN_TRANSACTION)
    def refuse(like):
        raise ConflictError("No.")

    ann, bo = crowd(2)
    assert ann.decide(bo, "like").status_code == 409
    assert bo.get("likes/")["results"] == []


def test_a_second_eraser_of_one_name_raises():
    with pytest.raises(ImproperlyConfigured, match="'blocks'"):
        personal_data.eraser("blocks")(print)


def test_a_model_with_a_key_to_a_profile_needs_both_steps():
    assert check_personal_data() == []
    with personal_data.ERASERS.isolated(empty=True):
        found = {error.obj: error.msg for error in check_personal_data()}
    assert found[Block] == "people.Block has a key to a profile, but no eraser names it."
