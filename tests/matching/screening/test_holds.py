from datetime import timedelta
from io import BytesIO
from random import Random

import pytest
from django.contrib.auth.models import User
from django.core.checks import run_checks
from django.utils import timezone
from PIL import Image, ImageOps

from cmb.errors import DomainError
from cmb.queue.worker import run_until_empty
from matching.accounts import erasure, sessions, verification
from matching.accounts.models import Verification
from matching.decisions.models import Decision
from matching.people import photos
from matching.people.models import Profile
from matching.safety import reports, sanctions
from matching.screening import bursts, checks, holds
from matching.screening.models import Hold
from matching.staff import review
from tests.matching.accounts.visitor import call, sign_up
from tests.people import crowd, ids, matched_pair, person

pytestmark = pytest.mark.usefixtures("town")
ADVERT = "Tired of being broke? My mentor taught me to trade and now I make thousands each week from home."


def veteran():
    return person(created_at=timezone.now() - timedelta(days=30))


def waiting(member):
    return list(holds.open_holds(member.pk).values_list("pk", flat=True))


def is_hidden(member):
    return member.get("me/")["review"]["is_hidden"]


def told(member):
    return [one["kind"] for one in member.get("notifications/")["results"]]


def match(one, other):
    one.like(other)
    return f"matches/{other.like(one)['id']}/messages/"


def say(member, path, text, client_id="1"):
    return member.post(path, {"text": text, "client_id": client_id}).json()


def heard(member, path):
    return [one["text"] for one in member.get(path)["results"]]


def picture(seed, side=600, quality=90, change=lambda image: image):
    image = Image.frombytes("RGB", (12, 12), Random(seed).randbytes(432)).resize((side, side))
    change(image).save(file := BytesIO(), "JPEG", quality=quality)
    file.seek(0)
    return file


@pytest.mark.parametrize(
    "change", [{"name": "IG: lilyx"}, {"bio": "pics.com"}, {"prompts": [{"question": "Me", "answer": "t.me/lily"}]}]
)
def test_a_flagged_profile_is_hidden_until_it_is_released(change):
    ann, bo, author = crowd(3)
    assert author.id in bo.feed()
    author.like(ann)
    assert author.change(**change)["review"]["is_hidden"]
    assert told(author) == ["held"]
    assert bo.feed() == [ann.id]
    assert bo.request("get", f"profiles/{author.id}/").status_code == bo.decide(author, "like").status_code == 404
    assert ann.get("unread/")["likes"] == 0
    assert author.decide(bo, "like").status_code == 403
    assert author.get("feed/")["empty_reason"] == "under_review"

    assert holds.release(waiting(author), by=None) == 1
    author.change(gender="man")
    assert author.id in bo.feed()
    assert ids(ann.get("likes/")) == [author.id]
    assert told(author) == []


def test_a_held_admirer_is_not_listed_and_cannot_be_answered():
    ann, author = crowd(2)
    author.like(ann)
    author.change(bio="pics.com")
    assert ids(ann.get("likes/")) == []
    assert ann.decide(author, "like").status_code == 404


def test_mending_a_text_ends_its_hold_but_not_for_ever():
    author = person(bio="pics.com")
    assert is_hidden(author)
    assert not author.change(bio="Hello")["review"]["is_hidden"]
    for number in range(5):
        author.change(bio=f"pics{number}.com")
    assert author.change(bio="Hello")["review"]["is_hidden"]


def test_matches_see_a_bare_card_and_an_upheld_text_is_taken_off():
    author, other, _ = matched_pair()
    author.change(name="Lily pics.com", bio="@lily_x")
    card = other.get(f"profiles/{author.id}/")
    assert (card["name"], card["bio"]) == ("L", "")
    holds.uphold(waiting(author), by=None)
    me = author.get("me/")
    assert (me["name"], me["bio"], me["review"]) == ("L", "", {"is_hidden": False, "holds": []})


def test_copies_are_held_and_whoever_wrote_it_first_is_not():
    authors = [person(bio=f"{start} {ADVERT}") for start in ("", "Hi!", "Hey", "Yo")]
    authors[0].change(name="Renamed")
    assert [is_hidden(one) for one in authors] == [False, False, True, True]


def test_a_held_note_returns_to_its_like():
    author, other = crowd(2)
    author.like(other, note="see pics.com")
    assert [like["note"] for like in other.get("likes/")["results"]] == [""]
    holds.release(waiting(author), by=None)
    assert [like["note"] for like in other.get("likes/")["results"]] == ["see pics.com"]


def test_three_held_notes_hide_the_account():
    author = person()
    for other in crowd(3):
        assert not is_hidden(author)
        author.like(other, note="see pics.com")
    assert is_hidden(author)


def test_a_pasted_opener_is_held_then_delivered_once_or_taken_back():
    author, others = person(), crowd(6)
    paths = [match(author, other) for other in others]
    sent = [say(author, path, f"Hi {number}! {ADVERT}") for number, path in enumerate(paths)]
    assert [one["is_held"] for one in sent] == [False] * 4 + [True] * 2
    assert say(author, paths[0], sent[0]["text"]) == sent[0]
    assert say(author, paths[4], sent[4]["text"]) == sent[4]
    assert heard(others[4], paths[4]) == []
    assert author.request("delete", f"{paths[5]}{sent[5]['id']}/").status_code == 204
    holds.release(list(Hold.objects.values_list("pk", flat=True)), by=None)
    assert ids(others[4].get(paths[4])) == [sent[4]["id"]]
    assert heard(others[5], paths[5]) == []


def test_matches_who_swap_numbers_are_never_held():
    author = person()
    for other in crowd(6):
        path = match(author, other)
        say(other, path, "Hello")
        assert not say(author, path, f"{ADVERT} +1 202 555 0143")["is_held"]


def test_messages_flow_while_redis_is_down(redis_down):
    author, _, match_id = matched_pair()
    with redis_down():
        assert not say(author, f"matches/{match_id}/messages/", ADVERT)["is_held"]


@pytest.mark.thorough
@pytest.mark.parametrize("copy", [{}, {"side": 200}, {"quality": 25}, {"change": ImageOps.mirror}])
def test_a_removed_photo_is_recognised(copy):
    first, second = crowd(2)
    photos.remove_photo(first.pk, photos.add_photo(first.pk, picture(1)).key, by_staff=True)
    photos.remove_photo(first.pk, photos.add_photo(first.pk, picture(2)).key)
    photos.add_photo(second.pk, picture(2))
    assert not is_hidden(second)
    photos.add_photo(second.pk, picture(1, **copy))
    assert is_hidden(second)


def test_a_banned_members_photo_is_recognised_until_the_ban_is_lifted():
    owner, thief, during, after = crowd(4)
    for one in (owner, thief):
        photos.add_photo(one.pk, picture(1))
    sanctions.ban(thief.pk, by=None)
    owner.change(bio="It was mine first")
    photos.add_photo(during.pk, picture(1, side=300))
    sanctions.unban(thief.pk, by=None)
    photos.add_photo(after.pk, picture(1))
    assert [is_hidden(one) for one in (owner, during, after)] == [False, True, False]


def test_only_unrelated_established_members_hide_a_profile():
    target, friends = person(), [veteran(), veteran()]
    match(*friends)
    for reporter in [*crowd(4), *friends, veteran()]:
        reports.file_report(reporter.pk, target.pk, reason="spam")
    assert not is_hidden(target)
    reports.file_report(veteran().pk, target.pk, reason="scam")
    assert [one["kind"] for one in target.get("me/")["review"]["holds"]] == ["conduct"]
    holds.release(waiting(target), by=None)
    reports.file_report(veteran().pk, target.pk, reason="scam")
    assert not is_hidden(target)


@pytest.mark.parametrize(("reason", "warned"), [("scam", True), ("harassment", False)])
def test_those_who_wrote_to_a_scammer_are_warned(reason, warned):
    scammer, wrote, silent = crowd(3)
    say(wrote, match(scammer, wrote), "Hello")
    say(scammer, match(scammer, silent), "Hello")
    sanctions.ban(scammer.pk, by=None, report=reports.file_report(silent.pk, scammer.pk, reason=reason))
    assert ["scam_warning" in told(one) for one in (wrote, silent)] == [warned, False]


def test_holds_wait_in_the_moderators_queue():
    author, moderator = person(bio="pics.com"), User.objects.create_superuser("moderator")
    (item,) = review.closable(author.pk, review.kinds_for(moderator))
    assert item.description.text == "It seems to hold a link. bio: pics.com"
    review.close([item], by=moderator, upheld=False)
    assert not is_hidden(author)


def test_a_team_adds_and_turns_off_checks(settings):
    settings.CHECKS_OFF = ["contact_details"]
    with checks.TEXT_CHECKS.isolated():
        checks.TEXT_CHECKS.add("broken", lambda text: 1 / 0)
        checks.TEXT_CHECKS.add("coins", lambda text: "No coins." if "coin" in text.text else None)
        assert [is_hidden(person(bio=bio)) for bio in ("pics.com", "coins")] == [False, True]
    settings.CHECKS_OFF = ["typo"]
    assert "screening.E001" in [problem.id for problem in run_checks()]


@pytest.mark.parametrize("address", ["a@mailinator.com", "a@sub.mailinator.com"])
def test_a_throwaway_address_cannot_sign_up(address):
    ticket = verification.ticket_of(Verification.objects.create(email=address))
    with pytest.raises(DomainError, match="Throwaway"):
        sessions.sign_up(ticket=ticket)


def test_erasure_takes_the_held_texts():
    author = person(bio=f"{ADVERT} pics.com")
    assert erasure.export_account(author.pk)["holds"][0]["field"] == "bio"
    erasure.erase_account(author.pk)
    erasure.finish_erasure(str(author.pk))
    assert not Hold.objects.exists()


def test_likes_stop_at_the_ceiling_but_answers_and_repeats_do_not(settings):
    settings.LIKES_CEILING, settings.FIRST_DAY_PERCENT = 4, 50
    liker, admirer, others = person(), person(), crowd(6)
    admirer.like(liker)
    assert [liker.decide(other, "like").status_code for other in others[:3]] == [200, 200, 429]
    assert liker.decide(others[0], "like").status_code == 200
    assert liker.like(admirer)
    Profile.objects.update(created_at=timezone.now() - timedelta(days=2))
    assert [liker.decide(other, "like").status_code for other in others[2:5]] == [200, 200, 429]
    Decision.objects.update(at=timezone.now() - timedelta(hours=25))
    assert liker.decide(others[4], "like").status_code == 200


def test_cards_stop_at_the_ceiling_though_none_is_reported_and_the_deck_changes(settings):
    settings.CARDS_CEILING = 5
    reader = veteran()
    crowd(8)
    assert reader.feed(2) == reader.feed(2) == reader.feed(2)
    reader.change(max_age=70)
    last = reader.feed()
    assert (len(last), reader.feed()) == (3, last)
    reader.change(max_age=71)
    assert reader.get("feed/")["empty_reason"] == "allowance_spent"


@pytest.mark.parametrize(("days", "first", "hidden"), [(0, "like", True), (0, "pass", False), (8, "like", False)])
def test_a_new_account_that_only_likes_too_fast_is_held_once(settings, monkeypatch, days, first, hidden):
    monkeypatch.setattr(bursts, "MOST_LIKES", 2)
    settings.LIKES_CEILING = 0
    liker, others = person(created_at=timezone.now() - timedelta(days=days)), crowd(5)
    swipes = [{"profile": other.id, "decision": "like"} for other in others]
    swipes[0]["decision"] = first
    for _ in range(2):  # A retry adds nothing.
        liker.post("swipes/", {"swipes": swipes[:2]})
    liker.post("swipes/", {"swipes": swipes[:2] if first == "like" else swipes[:4]})
    assert not is_hidden(liker)
    liker.like(others[2])
    assert is_hidden(liker) == hidden
    assert ids(others[1].get("likes/")) == ([] if hidden else [liker.id])
    holds.release(waiting(liker), by=None)
    liker.like(others[4])
    assert not is_hidden(liker)


def test_openers_that_waited_for_a_profile_go_out_when_it_is_mended():
    author, others = person(), crowd(3)
    paths = [match(author, other) for other in others]
    author.change(bio="I work at example.com")
    assert all(say(author, path, "Hello")["is_held"] for path in paths)
    assert author.change(bio="I work in a shop")["review"] == {"is_hidden": False, "holds": []}
    assert [heard(other, path) for other, path in zip(others, paths, strict=True)] == [["Hello"]] * 3


def test_a_release_starts_the_count_of_tries_again():
    author = person()
    for number in range(7):
        author.change(bio=f"pics{number}.com")
    holds.release(waiting(author), by=None)
    assert not author.change(bio="Hello")["review"]["is_hidden"]
    author.change(bio="pics.com")
    assert not author.change(bio="Hello")["review"]["is_hidden"]


def test_an_edit_of_a_released_text_is_held_only_for_what_it_adds():
    author = person(bio="I work at example.com")
    holds.release(waiting(author), by=None)
    assert not author.change(bio="I work at example.com, and I cook")["review"]["is_hidden"]
    assert author.change(bio="I work at example.com and pics.com")["review"]["is_hidden"]


def test_a_held_note_goes_with_its_like():
    author, other = crowd(2)
    author.like(other, note="see pics.com")
    author.request("delete", f"likes/sent/{other.id}/")
    assert waiting(author) == []


def test_deleting_and_returning_does_not_shed_reports():
    target = person(email="target@example.com")
    for _ in range(3):
        reports.file_report(veteran().pk, target.pk, reason="scam")
    erasure.erase_account(target.pk)
    erasure.finish_erasure(str(target.pk))
    assert is_hidden(person(email="target@example.com"))


@pytest.mark.parametrize("erased_already", [True, False])
def test_signing_up_again_does_not_shed_a_hold(erased_already):
    def delete_and_return(token):
        call(token, "delete", "account/")
        if erased_already:
            run_until_empty(["erasure"])
        return sign_up(), Profile.objects.latest("pk")

    token = sign_up()
    holds.hold_account(Profile.objects.get().pk, "Too many likes.")
    token, second = delete_and_return(token)
    assert second.held
    assert Hold.objects.get().profile == second
    holds.release([Hold.objects.get().pk], by=None)
    assert not delete_and_return(token)[1].held
