import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cmb.batch.problems import BadFile
from matching.accounts.erasure import erase_account, export_account
from matching.people.attributes import definitions, loading
from matching.people.models import Attribute, AttributeOption, Profile
from matching.safety.models import Report
from tests.attributes import ANSWERS, FILE, define
from tests.matching.accounts import visitor
from tests.people import matched_pair, person

pytestmark = pytest.mark.usefixtures("town")

SHOWN = {key: answer for key, answer in ANSWERS.items() if key != "faith"}


@pytest.fixture
def me():
    define()
    return person(attributes=ANSWERS)


def card(member):
    return next(one for one in person().get("feed/")["results"] if one["id"] == member.id)["attributes"]


def refused(member, **change):
    return list(member.request("patch", "me/", change).json()["error"]["fields"])


def test_the_definitions_need_no_token(client):
    empty = client.get("/api/v1/attributes/").json()
    assert (empty["attributes"], empty["prompts"]) == ([], {"questions": [], "labels": {}, "max": 3})
    define()
    faith, height, *_ = client.get("/api/v1/attributes/").json()["attributes"]
    assert (faith["sensitive"], faith["options"][0]) == (True, {"key": "none", "label": "none", "retired": False})
    assert (height["label"], height["min"], height["max"]) == ("Height in cm", 100, 250)


def test_a_sensitive_answer_is_hidden_until_it_is_shown(me):
    assert (me.get("me/")["attributes"], me.get("me/")["hidden_attributes"], card(me)) == (ANSWERS, ["faith"], SHOWN)
    assert me.change(hidden_attributes=["height", "motto", "tongues"])["attributes"] == ANSWERS
    assert card(me) == {"faith": "none"}


def test_a_change_replaces_all_answers(me):
    changed = me.change(attributes={"height": 180.0, "tongues": ["pt", "en", "pt"], "motto": " ", "faith": None})
    assert changed["attributes"] == card(me) == {"height": 180, "tongues": ["en", "pt"]}


def test_a_bad_answer_names_its_attribute_and_changes_nothing(me):
    bad = {
        "faith": ["jedi", ["none"], {}, 1],
        "height": [99, 251, "171", 171.5, True, 1e300],
        "tongues": ["en", ["xx"], [["en"]], ["en", "pt", "c++"]],
        "motto": ["x" * 21, 5, "a\x1bb"],
        "shoe": [42],
    }
    for key, values in bad.items():
        for value in values:
            assert refused(me, bio="New", attributes={key: value}) == [f"attributes.{key}"]
    assert refused(me, hidden_attributes=["shoe"]) == ["hidden_attributes"]
    assert (me.get("me/")["attributes"], me.get("me/")["bio"]) == (ANSWERS, "")


def test_cards_ask_nothing_of_the_definitions(me):
    viewer = person()
    viewer.feed()
    with CaptureQueriesContext(connection) as queries:
        assert viewer.get("feed/")["results"][0]["attributes"] == SHOWN
    assert not [query for query in queries if "people_attributeoption" in query["sql"]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[height]", "[tallness]", r"\[height\] Leaving it out would lose 2 answers"),
        ('"none", ', "", r"\[faith\] Leaving out none would lose 1 answer\."),
        ('kind = "choice"\n', 'kind = "choices"\n', "Making it a choices would lose 1 answer"),
        ("min = 100", "min = 160", "min and max would lose 1 answer"),
        ("max = 250", "max = 149", "min and max would lose 2 answers"),
        ("max = 2\n", "max = 1\n", r"\[tongues\] The new max would lose 1 answer"),
        ("max = 20", "max = 5", r"\[motto\] The new max would lose 1 answer"),
        ('en = "English", pt = "Portuguese"', 'en = "Portuguese", pt = "English"', "change the meaning of 1 answer"),
    ],
)
def test_a_change_that_would_lose_answers_is_refused_with_their_count(me, old, new, message):
    person(attributes={"height": 150})
    before = definitions.current()
    with pytest.raises(BadFile, match=message):
        define(FILE.replace(old, new))
    assert definitions.current() == before


def test_adding_and_reordering_move_no_bit(me):
    before = definitions.current().attributes["faith"].options
    text = FILE.replace('["none", "buddhist", "other"]', '["jain", "buddhist", "none"]').replace("in cm", "(cm)")
    assert define(text, dry_run=True) == define(text) != define(text) == []
    after = definitions.current().attributes["faith"].options
    assert list(after) == ["jain", "buddhist", "none", "other"]
    assert [after[key].bit for key in before] == [option.bit for option in before.values()]
    assert (after["other"].retired, after["jain"].bit, me.get("me/")["attributes"]) == (True, 6, ANSWERS)


def test_a_retired_option_stays_with_those_who_chose_it(me):
    define(FILE.replace("max = 2\n", 'max = 2\nretired_options = ["pt"]\n'))
    assert me.change(attributes=ANSWERS)["attributes"] == ANSWERS
    assert refused(person(), attributes={"tongues": ["pt"]}) == ["attributes.tongues"]


def test_a_retired_attribute_leaves_cards_and_can_come_back(me):
    define(FILE + "retired = true")
    assert "motto" not in card(me) | me.get("me/")["attributes"]
    me.change(attributes=ANSWERS)  # A form that was opened earlier.
    me.change(attributes={"height": 171})
    assert export_account(me.pk)["profile"]["retired_attributes"] == {"motto": ANSWERS["motto"]}
    define()
    assert card(me) == {"height": 171, "motto": ANSWERS["motto"]}


def test_no_file_reveals_an_answer(me):
    define(FILE.replace("sensitive = true", "") + "sensitive = true")
    assert card(me) == {"height": 171, "tongues": ["en", "pt"]}
    assert me.get("me/")["hidden_attributes"] == ["faith", "motto"]
    assert card(person(attributes={"faith": "other"})) == {"faith": "other"}


def test_a_label_from_staff_stands_until_the_files_changes():
    define()
    loading.relabel(Attribute.objects.get(key="height"), "Tallness")
    loading.relabel(AttributeOption.objects.get(key="en"), "Inglês")
    define(FILE.replace("in cm", "(cm)"))
    now = definitions.current().attributes
    assert (now["height"].label, now["tongues"].options["en"].label) == ("Height (cm)", "Inglês")


def test_retired_ones_count_towards_the_limit():
    define("".join(f'[a{number}]\nkind = "text"\n' for number in range(64)))
    with pytest.raises(BadFile, match=r"65 attributes\. The limit is 64"):
        define('[another]\nkind = "text"')


def test_prompts_follow_the_file_and_earlier_ones_stay():
    old = [{"question": f"Old {number}?", "answer": "Yes."} for number in range(3)]
    veteran, newcomer = person(prompts=old), person()
    define('[prompts]\nmax = 1\nquestions = ["Tea?"]')
    tea = {"question": "Tea?", "answer": "Yes."}
    assert veteran.change(prompts=old)["prompts"] == old
    assert (refused(newcomer, prompts=old[:1]), refused(newcomer, prompts=[tea] * 2)) == (
        ["prompts.0.question"],
        ["prompts"],
    )
    define("[prompts]\nmax = 5")
    assert len(newcomer.change(prompts=[tea] * 5)["prompts"]) == 5


def test_a_report_copies_what_was_shown_even_after_erasure():
    define()
    reporter, reported, _ = matched_pair()
    reported.change(attributes=ANSWERS)
    assert export_account(reported.pk)["profile"]["attributes"] == ANSWERS
    reporter.post("reports/", {"profile": reported.id, "reason": "spam"})
    erase_account(reported.pk)
    reporter.post("reports/", {"profile": reported.id, "reason": "spam", "details": "Again"})
    assert [report.evidence["profile"]["attributes"] for report in Report.objects.all()] == [SHOWN, SHOWN]
    left = Profile.objects.values_list("attributes_json", "visibility_json", "shown_attributes_json")
    assert left.get(pk=reported.pk) == ("{}",) * 3


def test_sign_up_takes_answers_and_a_bad_one_does_not_spend_the_ticket():
    define()
    body = {"ticket": visitor.ticket(), "password": visitor.PASSWORD, **visitor.DETAILS}
    assert visitor.post("sign-up", **body, attributes={"height": 5}).status_code == 400
    joined = visitor.post("sign-up", **body, attributes=ANSWERS).json()["me"]
    assert (joined["attributes"], joined["hidden_attributes"]) == (ANSWERS, ["faith"])


def test_spaces_and_accents_have_one_form():
    define('[a]\nkind = "text"\nlabel = " Cafe\u0301\u00a0au  lait"')
    assert definitions.current().attributes["a"].label == "Caf\u00e9 au lait"
