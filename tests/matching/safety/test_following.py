"""Blocks and bans hold for a person, whichever account they use."""

import random
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from cmb.errors import ConflictError
from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account, export_account
from matching.people import identities
from matching.people.models import Block, Profile
from matching.people.services import update_profile
from matching.safety import sanctions
from tests.admin_forms import confirmed
from tests.matching.accounts.visitor import call, refusal, sign_up, try_sign_up
from tests.people import ids, person

pytestmark = pytest.mark.usefixtures("town")


def leave(member):
    erase_account(member.pk)
    run_until_empty(["erasure"])


def listed(member):
    return member.get("blocks/")["results"]


def lift(member, other):
    assert member.request("delete", f"blocks/{other.id}/").status_code == 204


def meet(one, other):
    seen = {a.request("get", f"profiles/{b.id}/").status_code for a, b in ((one, other), (other, one))}
    assert seen in ({200}, {404})
    return seen == {200}


def statuses(*members):
    return [Profile.objects.get(pk=one.pk).status for one in members]


def two_live_accounts():
    first = person(email="max@example.com")
    update_profile(first.pk, email="moved@example.com")
    return first, person(email="max@example.com")


@pytest.fixture
def ann():
    return person(name="Ann", email="ann@example.com")


@pytest.fixture
def him():
    return person(name="Max", email="m.ax@gmail.com")


def test_a_block_follows_him_unseen_and_can_be_lifted(ann, him):
    ann.block(him)
    before = listed(ann), export_account(ann.pk)["safety"]
    leave(him)
    token = sign_up("max+new@googlemail.com")
    assert ids(call(token, "get", "feed/").json()) == ann.feed() == []
    assert call(token, "post", "decisions/", {"profile": ann.id, "decision": "like"}).status_code == 404
    assert call(token, "get", "blocks/").json()["results"] == []
    assert (listed(ann), export_account(ann.pk)["safety"]) == before
    lift(ann, him)
    assert call(token, "post", "decisions/", {"profile": ann.id, "decision": "like"}).status_code == 200


def test_her_block_outlives_her_own_account(ann, him):
    ann.block(him)
    leave(ann)
    again = person(email="ann+2@example.com")
    assert not meet(again, him)
    assert [one["name"] for one in listed(again)] == ["Max"]
    lift(again, him)
    assert meet(again, him)


@pytest.mark.parametrize("moved_first", [False, True])
def test_the_next_owner_of_her_address_can_neither_read_nor_lift_her_blocks(ann, him, moved_first):
    ann.block(him)
    if moved_first:
        update_profile(ann.pk, email="moved@example.com")
    leave(ann)
    stranger = person(email="ann@example.com", age=41)
    assert listed(stranger) == export_account(stranger.pk)["safety"]["blocks"] == []
    lift(stranger, him)
    assert not meet(stranger, him)
    assert stranger.post("blocks/", {"profile": him.id}).json()["name"] == ""


def test_staff_see_and_lift_the_suspension_of_an_erased_account(him, admin_client):
    sanctions.suspend(him.pk, until=timezone.now() + timedelta(days=3), by=None)
    leave(him)
    page = admin_client.get(reverse("admin:member", args=[him.pk])).content.decode()
    for text in ("Erased, and suspended until", "Allow signing up again", "Bar from signing up again"):
        assert text in page
    assert refusal(try_sign_up("max@gmail.com")) == (403, "suspended")
    confirmed(admin_client, reverse("admin:moderate", args=[him.pk]), {"action": "unban"})
    assert try_sign_up("max@gmail.com").status_code == 201


def test_readmitting_twice_is_refused(him):
    leave(him)
    sanctions.bar_deleted(him.pk, by=None)
    sanctions.readmit_deleted(him.pk, by=None)
    with pytest.raises(ConflictError, match="neither banned nor suspended"):
        sanctions.readmit_deleted(him.pk, by=None)


def test_a_block_of_his_old_id_ends_the_match_with_his_new_account(ann, him):
    leave(him)
    again = person(email="max@gmail.com")
    again.like(ann), ann.like(again)
    ann.block(him)
    assert [one["profile"] for one in listed(ann)] == [him.id]
    assert again.get("matches/")["results"] == []
    assert not meet(ann, again)


@pytest.mark.parametrize("way", ["address", "provider"])
def test_a_block_reaches_an_account_that_is_linked_later(ann, him, way):
    other = person(email="other@example.com")
    identities.remember(him.pk, ["apple 1"])
    ann.block(him)
    leave(him)
    assert meet(ann, other)
    if way == "address":
        update_profile(other.pk, email="max@gmail.com")
    else:
        identities.remember(other.pk, ["apple 1"])
    assert not meet(ann, other)


def test_the_reply_is_the_same_whatever_hides_them(ann):
    far, paused, blocking, gone = person(km_north=900), person(), person(), person()
    paused.change(paused=True)
    blocking.block(ann)
    leave(gone)
    for one in (far, paused, blocking, gone):
        reply = ann.post("blocks/", {"profile": one.id})
        assert (reply.status_code, reply.json()["profile"], reply.json()["name"]) == (201, one.id, "")
    assert {ann.post("blocks/", {"profile": one}).status_code for one in (ann.id, "0" * 24)} == {404}


def test_the_list_keeps_the_name_that_she_knew(ann, him):
    ann.block(him)
    him.change(name="Renamed")
    assert ann.post("blocks/", {"profile": him.id}).json()["name"] == listed(ann)[0]["name"] == "Max"


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(4))
def test_blocks_agree_with_a_model_of_people(seed):
    chance = random.Random(seed)
    live = {who: person(email=f"p{who}@example.com") for who in range(3)}
    owner, made = {one: who for who, one in live.items()}, set()
    for step in range(30):
        who, target, action = chance.randrange(3), chance.choice(list(owner)), chance.random()
        if action < 0.25:
            leave(live[who])
            live[who] = person(email=f"p{who}+{step}@example.com")
            owner[live[who]] = who
        elif action < 0.6 and owner[target] != who:
            live[who].block(target)
            made.add((who, target))
        else:
            lift(live[who], target)
            made.discard((who, target))
        rows = Block.objects.exclude(blocker__status="deleted").exclude(blocked__status="deleted")
        assert set(rows.values_list("blocker", "blocked")) == {(live[a].pk, live[owner[b]].pk) for a, b in made}
        assert sorted(one["profile"] for one in listed(live[who])) == sorted(b.id for a, b in made if a == who)


def test_sanctions_and_their_lifting_reach_every_account():
    first, second = two_live_accounts()
    second.change(paused=True)
    sanctions.suspend(first.pk, until=timezone.now() + timedelta(days=1), by=None)
    assert sanctions.in_force(second.pk).until == sanctions.in_force(first.pk).until
    sanctions.ban(second.pk, by=None)
    assert sanctions.in_force(first.pk).kind == "ban"
    sanctions.unban(first.pk, by=None)
    assert statuses(first, second) == ["active", "paused"]


def test_a_ban_covers_former_addresses_and_later_links():
    first, other = person(email="max@example.com"), person()
    update_profile(first.pk, email="moved@example.com")
    identities.remember(first.pk, ["apple 1"])
    sanctions.ban(first.pk, by=None)
    assert refusal(try_sign_up("max@example.com")) == (403, "banned")
    identities.remember(other.pk, ["apple 1"])
    assert statuses(other) == ["banned"]


def test_one_live_account_per_mailbox():
    first = person(email="same+0@example.com")
    assert refusal(try_sign_up("same+1@example.com")) == (409, "account_exists")
    update_profile(first.pk, email="same+2@example.com")
    leave(first)
    assert try_sign_up("same+1@example.com").status_code == 201
