import json
import re
from datetime import timedelta
from io import StringIO

import msgspec
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from cmb.errors import ConflictError, DomainError
from cmb.queue.worker import run_until_empty
from matching.accounts.erasure import erase_account, export_account
from matching.people.models import Profile
from matching.people.services import update_profile
from raffles import jobs
from raffles.draw import drand
from raffles.draw.record import compute, verify
from raffles.entries import disqualification, personal_data
from raffles.lifecycle import draws, schedule
from raffles.models import Award, Entry, Raffle
from raffles.prizes import awards, mail
from tests.people import crowd, person
from tests.raffles.making import RANDOMNESS, ROUND, SIGNATURE, close, draft, enter, finish, load, open_raffle, refusal

pytestmark = pytest.mark.usefixtures("town")
ROUND_TIME = drand.time_of(ROUND)
HOUR = timedelta(hours=1)


def entered(count, **options):
    """A raffle, and its members by pseudonym."""
    raffle, members = open_raffle(**options), crowd(count)
    for member in members:
        assert enter(member).status_code == 201
    return raffle, {member.get("raffles/spring/me/")["pseudonym"]: member for member in members}


def public_record(client):
    return verify(client.get("/raffles/spring/record.json").content)[0]


def tick():
    jobs.follow_the_clock()
    run_until_empty(["raffles"])
    return Raffle.objects.get().state


def test_a_raffle_opens_closes_and_draws_by_itself(time_machine, client, redis):
    raffle = open_raffle(opens_at=timezone.now() + HOUR)
    page = client.get("/raffles/spring/").text
    assert (tick(), raffle.source.sha256 in page, raffle.secret in page) == ("scheduled", True, False)
    time_machine.move_to(raffle.opens_at)
    assert (tick(), enter(person()).status_code) == ("open", 201)
    time_machine.move_to(raffle.closes_at)
    assert (tick(), tick()) == ("drawn", "drawn")
    assert list(raffle.audit.order_by("pk").values_list("action", flat=True)) == [
        "published",
        "opened",
        "closed",
        "drawn",
    ]
    assert (public_record(client).assurance, redis.keys("crdt:*")) == ("reproducible", [])


def test_a_draft_stays_a_draft_and_says_what_it_lacks():
    raffle = draft(prizes=[], cap=1, triggers={"join": {"weight": 2, "mandatory": True}}, source_kind="public")
    assert tick() == "draft"
    with pytest.raises(DomainError, match=r"prizes.*cap is less.*which public value"):
        schedule.publish(raffle.pk, "test")


@pytest.mark.parametrize(("closed_at", "assurance"), [(-HOUR, "provably fair"), (timedelta(0), "reproducible")])
def test_a_drand_draw(time_machine, client, closed_at, assurance):
    time_machine.move_to(ROUND_TIME - 3 * HOUR, tick=False)
    raffle, members = entered(3, source_kind="drand", closes_at=ROUND_TIME - HOUR)
    assert raffle.source.round == ROUND
    time_machine.move_to(ROUND_TIME + closed_at, tick=False)
    assert tick() == "closed"
    published = re.search(r"SHA-256 <code>(\w+)", client.get("/raffles/spring/").text)[1]
    time_machine.move_to(ROUND_TIME + HOUR)
    for wrong in (RANDOMNESS, SIGNATURE[:-1] + "8"):
        with pytest.raises(DomainError, match="signature"):
            draws.draw(raffle.pk, "test", typed=wrong)
    draws.draw(raffle.pk, "test", typed=json.dumps({"round": ROUND, "randomness": RANDOMNESS, "signature": SIGNATURE}))
    with pytest.raises(ConflictError, match="never drawn again"):
        draws.draw(raffle.pk, "test", typed=SIGNATURE)
    record = public_record(client)
    assert (record.assurance, record.manifest_sha256, set(record.order)) == (assurance, published, set(members))
    assert ("value signed by drand" in client.get("/raffles/spring/").text) == (assurance == "provably fair")


def test_a_lottery_value_is_typed_twice_and_not_before_it_exists(time_machine, client):
    due = timezone.now() + timedelta(days=10)
    raffle, _ = entered(2, source_kind="public", source_at=due, source_description="The invented lottery")
    close(raffle)
    with pytest.raises(ConflictError, match="does not exist until"):
        draws.draw(raffle.pk, "test", typed="1 2", typed_again="1 2")
    time_machine.move_to(due)
    with pytest.raises(DomainError, match="differ"):
        draws.draw(raffle.pk, "test", typed="4 15 23", typed_again="4 15 32")
    draws.draw(raffle.pk, "test", typed="23, 04, 15", typed_again="4-15-23")
    record = public_record(client)
    assert (record.value, record.value_check, record.assurance) == ("4 15 23", "unverified", "reproducible")
    assert "unverified value" in client.get("/raffles/spring/").text


def test_extending_moves_the_round_and_ends_with_the_close(time_machine, client):
    raffle = open_raffle(source_kind="drand")
    later = schedule.extend(raffle.pk, "test", closes_at=raffle.closes_at + HOUR)
    assert later.source.round == raffle.source.round + 1200
    assert f"round {raffle.source.round}" in client.get("/raffles/spring/").text
    with pytest.raises(DomainError, match="later"):
        schedule.extend(raffle.pk, "test", closes_at=raffle.closes_at)
    time_machine.move_to(later.closes_at)  # The worker has not noticed.
    with pytest.raises(ConflictError):
        schedule.extend(raffle.pk, "test", closes_at=later.closes_at + HOUR)
    with pytest.raises(ConflictError):
        schedule.cancel(raffle.pk, "test", notice="We dislike the result.")
    assert refusal(enter(person())) == (409, "raffle_not_open")


def test_a_winner_is_told_and_claims():
    raffle, members = entered(4, prizes=["Bicycle", "Mug"])
    order = finish(raffle).draw.order
    winner, loser = members[order[1]], members[order[2]]
    assert [one["kind"] for one in winner.get("notifications/")["results"]] == ["raffle_win"]
    assert loser.get("raffles/spring/results/")["winners"] == [
        {"prize": "Bicycle", "pseudonym": order[0]},
        {"prize": "Mug", "pseudonym": order[1]},
    ]
    assert loser.post("raffles/spring/claim/", {}).status_code == 404
    first, again = (winner.post("raffles/spring/claim/", {"details": text}).json() for text in ("Here", "There"))
    assert (first, first["prizes"][0]["status"], Award.objects.get(prize="Mug").details) == (again, "claimed", "There")
    assert refusal(winner.post("raffles/spring/decline/", {})) == (409, "prize_claimed")
    assert loser.get("raffles/spring/me/")["odds"] is None


def test_winners_decline_until_nobody_holds_the_prize(client):
    raffle, members = entered(2)
    first, second = finish(raffle).draw.order
    for _ in range(2):
        assert members[first].post("raffles/spring/decline/", {}).json()["prizes"][0]["status"] == "forfeited"
    assert public_record(client).holders == [second]
    link = mail.claim_link(Award.objects.get(status="offered"))
    assert "You declined" in client.post(link, {"decline": ""}, follow=True).text
    assert [one.reason for one in public_record(client).removals] == ["declined", "declined"]
    assert "Nobody holds <bdi>Bicycle" in client.get("/raffles/spring/").text
    assert raffle.audit.filter(action="prizes without a winner").count() == 1


def test_a_drand_draw_from_publishing_to_a_verdict_that_padding_cannot_get(
    time_machine, client, tmp_path, mailoutbox, monkeypatch
):
    monkeypatch.setattr("raffles.lifecycle.receipts.PAGE", 2)
    time_machine.move_to(ROUND_TIME - 3 * HOUR)
    raffle, ada = open_raffle(source_kind="drand", closes_at=ROUND_TIME - HOUR), person(email="ada@example.com")
    enter(ada)
    load(tmp_path, "bundle,trigger,weight,email\na,post,200,a@example.com\nb,post,47,b@example.com\nc,post,1,\n")
    time_machine.move_to(raffle.closes_at)
    tick()
    run_until_empty(["raffles", "receipts"])
    (kept,) = {re.search(r"\b[0-9a-f]{64}\b", letter.body)[0] for letter in mailoutbox}
    assert sorted(letter.to[0] for letter in mailoutbox) == ["a@example.com", "ada@example.com", "b@example.com"]
    assert ada.get("notifications/")["results"][0]["data"] == {"raffle": "spring", "manifest_sha256": kept}
    time_machine.move_to(ROUND_TIME)
    draws.draw(raffle.pk, "test", typed=SIGNATURE)

    def verdict(record, **options):
        (tmp_path / "record.json").write_bytes(msgspec.json.encode(record))
        call_command("verify_draw", tmp_path / "record.json", stdout=(said := StringIO()), **options)
        return said.getvalue()

    honest = public_record(client)
    padded, _ = compute(f"{honest.manifest}{'f' * 16},9\n".encode(), honest.published_at, SIGNATURE, [])
    assert "is provably fair" in verdict(honest, sha256=kept)
    assert "provably fair" not in verdict(honest) + verdict(padded)
    with pytest.raises(CommandError, match="NOT VALID"):
        verdict(padded, sha256=kept)


@pytest.mark.thorough
def test_prizes_pass_down_the_original_order_in_public(time_machine, client):
    raffle, members = entered(6, alternates=4)
    order = finish(raffle).draw.order
    Profile.objects.filter(pk=members[order[1]].pk).update(status="banned")
    disqualification.rule_on_person(raffle.entrants.get(pseudonym=order[0]), "test", reason="fraud", note="Private")
    assert public_record(client).holders == [order[2]]
    update_profile(members[order[2]].pk, status="banned")
    time_machine.move_to(Award.objects.get(status="offered").claim_by)
    assert refusal(members[order[3]].post("raffles/spring/claim/", {})) == (410, "prize_forfeited")
    awards.expire_offers()
    assert members[order[4]].post("raffles/spring/claim/", {}).status_code == 200
    record = public_record(client)
    assert (record.order, record.holders) == (order, [order[4]])
    assert [removal.reason for removal in record.removals] == ["fraud", "banned", "banned", "unclaimed"]
    page = client.get("/raffles/spring/").text
    assert (page.count("Removed "), "Private" in page) == (4, False)
    with pytest.raises(ConflictError, match="reinstated"):
        disqualification.rule_on_person(raffle.entrants.get(pseudonym=order[0]), "test", reason="")
    with pytest.raises(ConflictError, match="frozen"):
        disqualification.rule_on_entry(Entry.objects.first(), "test", reason="fraud")


def test_a_ban_that_raffles_has_not_heard_of_still_keeps_a_member_out_of_the_manifest():
    raffle, members = entered(2)
    banned, other = members
    Profile.objects.filter(pk=members[banned].pk).update(status="banned")
    assert finish(raffle).draw.order == [other]


def test_a_raffle_that_nobody_entered_has_no_winner(client):
    finish(open_raffle())
    assert public_record(client).holders == [None]


def test_a_guest_finds_their_line_and_claims_by_link(tmp_path, client, mailoutbox):
    raffle = open_raffle()
    load(tmp_path, "bundle,trigger,weight,email\npostcard-1,post,7,Guest@example.com\n")
    (pseudonym,) = finish(raffle).draw.order
    replies = [client.post("/raffles/spring/", {"email": f"{name}@example.com"}).url for name in ("guest", "nobody")]
    run_until_empty(["mail"])
    letters = {letter.subject: letter.body for letter in mailoutbox}
    assert (replies[0], len(mailoutbox), pseudonym in letters["Your line: Spring"]) == (replies[1], 2, True)
    assert f"{pseudonym},7" in client.get(f"/raffles/spring/?line={pseudonym}").text
    link = re.search(r"/prizes/\S+", letters["You have won: Spring"])[0]
    assert client.get(link.replace("/prizes/", "/prizes/1")).status_code == 404
    assert (client.get(link).status_code, Award.objects.get().status) == (200, "offered")
    assert "You claimed" in client.post(link, {"details": "By post"}, follow=True).text


def test_erasure_leaves_the_record_valid_and_passes_the_prize_on(client):
    raffle, members = entered(3)
    order = finish(raffle).draw.order
    before, leaver = public_record(client), members[order[0]]
    (exported,) = export_account(leaver.pk)["raffles"]
    assert (exported["pseudonym"], exported["prizes"][0]["prize"]) == (order[0], "Bicycle")
    erase_account(leaver.pk)
    run_until_empty(["erasure"])
    after = public_record(client)
    assert (after.manifest, after.holders, after.removals[0].reason) == (before.manifest, [order[1]], "withdrawn")
    assert personal_data.export(leaver.pk) == []
    assert not any(member.id in before.manifest for member in members.values())


def test_erasure_clears_delivery_details_and_notes_but_a_claimed_prize_stays():
    raffle, members = entered(1)
    (ada,) = members.values()
    disqualification.rule_on_person(raffle.entrants.get(), "test", reason="", note="Ada rang")
    finish(raffle)
    ada.post("raffles/spring/claim/", {"details": "Ada's address"})
    personal_data.erase(ada.pk)
    assert "Ada" not in str([list(Award.objects.values()), list(raffle.audit.values())])
    assert Award.objects.get().status == "claimed"
