import re
import sys
from datetime import timedelta

import pytest
from django.db.models import Q
from django.utils import timezone, translation
from django.utils.translation import trans_real
from rest_framework.test import APIClient

from cmb import languages
from cmb.batch.problems import BadFile
from cmb.queue.worker import run_until_empty
from matching.accounts import mail
from matching.accounts.erasure import export_account
from matching.chat.push import pending
from matching.people.attributes import declarations
from matching.safety import appeals, sanctions
from tests.attributes import FILE, define
from tests.matching.accounts.visitor import DETAILS, EMAIL, PASSWORD, ticket
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


def visitor(accepted):
    return APIClient(headers={"Accept-Language": accepted})


@pytest.mark.parametrize(
    ("accepted", "language"),
    [
        ("es-MX,en;q=0.5", "es"),
        ("fr, en;q=0.1, es;q=0.9", "es"),
        ("es;q=0", ""),
        ("*", ""),
        ("e s;;", ""),
        ("", ""),
        ("pt", "pt-br"),
        ("zh-TW", "zh-hant"),
        ("zh-Hant-HK", "zh-hant"),
        ("x" * 9000, ""),
    ],
    ids=lambda value: value[:20],
)
def test_the_header_picks_an_offered_language(rf, settings, accepted, language):
    settings.MEMBER_LANGUAGES = ["en", "es", "pt-br", "zh-hans", "zh-hant"]
    assert languages.accepted_by(rf.get("/", headers={"Accept-Language": accepted})) == language


@pytest.mark.parametrize(("given", "language"), [({}, "es"), ({"language": "en-GB"}, "en")])
def test_sign_up_follows_the_request_unless_it_names_a_language(given, language):
    body = {"ticket": ticket(), "password": PASSWORD, **DETAILS, **given}
    assert visitor("es-AR").post("/api/v1/auth/sign-up/", body).json()["me"]["language"] == language


def test_a_member_changes_and_exports_their_language(settings):
    member = person()
    assert member.get("me/")["language"] == "en"
    assert member.change(language="es_MX")["language"] == export_account(member.pk)["profile"]["language"] == "es"
    refusal = member.request("patch", "me/", {"language": "tlh"}).json()["error"]
    assert refusal["fields"] == {"language": ["Use one of en, es."]}
    settings.MEMBER_LANGUAGES = ["fr", "en"]
    assert member.get("me/")["language"] == "fr"


def test_a_code_follows_the_account_or_else_the_request_and_the_reply_shows_neither(mailoutbox):
    person(email="member@example.com", language="es")
    replies = []
    for email, accepted in [(EMAIL, "en"), (EMAIL, "es"), ("member@example.com", "en")]:
        reply = visitor(accepted).post("/api/v1/auth/code/", {"email": email})
        replies.append((reply.status_code, reply.content, dict(reply.headers)))
        run_until_empty(["mail"])
    assert [one.subject for one in mailoutbox] == ["Your cmb code", "Tu código de cmb", "Tu código de cmb"]
    assert replies[0] == replies[1] == replies[2]


def test_account_mail_and_the_appeal_page(client, mailoutbox):
    member = person(email=EMAIL, language="es")
    mail.tell_of_change(member.pk, EMAIL, "password")
    run_until_empty()
    mail.tell_of_change(member.pk, EMAIL, "relink", provider="apple")
    run_until_empty()
    sanctions.suspend(member.pk, until=timezone.now() + timedelta(days=2), by=None, message="100% & <más>")
    run_until_empty()
    assert "100% & <más>" in mailoutbox[-1].body
    link = re.search(r"/appeal/\S+", mailoutbox[-1].body)[0]
    assert "Tu cuenta está suspendida hasta" in client.get(link, headers={"Accept-Language": "en"}).text
    assert "Hemos recibido" in client.post(link, {"text": "No fui yo."}, follow=True).text
    appeals.answer(appeals.waiting().get(), granted=True, text="Perdón.", by=None)
    run_until_empty()
    assert "Este enlace no es correcto" in client.get(link).text
    assert [one.subject for one in mailoutbox] == [
        "Tu contraseña de cmb ha cambiado",
        "Se ha añadido el inicio de sesión con Apple a tu cuenta de cmb",
        "Tu cuenta de cmb ha sido suspendida",
        "La respuesta a tu apelación en cmb",
    ]


def test_a_text_message(capsys):
    person(language="es").post("verification/phone/code/", {"phone": "+12125550123"})
    run_until_empty(["sms"])
    assert re.search(r"\d{6} es tu código de cmb", capsys.readouterr().out)


def test_each_push_of_a_batch_is_in_its_own_language():
    ana, bo = person(name="{Ana}", language="es"), person(name="Bo")
    ana.like(bo)
    bo.like(ana)
    run_until_empty()
    assert {push.member: push.body for push in pending.still_wanted(Q(kind="match"))} == {
        ana.id: "Le gustas a Bo, y es mutuo.",
        bo.id: "You and {Ana} like each other.",
    }


def test_labels_follow_the_query_then_the_member_then_the_header():
    define(declarations.STARTER.read_text())

    def height(client, query=""):
        return client.get(f"/api/v1/attributes/{query}").json()["attributes"][0]["label"]

    member = person(language="es").client
    stale = APIClient(headers={"Authorization": "Bearer old", "Accept-Language": "es"})
    assert height(member) == height(stale) == height(visitor("en"), "?language=es-CL") == "Altura en cm"
    assert height(member, "?language=en") == height(visitor("fr")) == "Height in cm"


def test_the_starter_file_is_all_translated():
    declared = declarations.read(declarations.STARTER.read_bytes())
    spanish = declared.translations["es"]
    assert list(spanish.questions) == declared.prompts.questions
    assert {key: list(one.options) for key, one in spanish.attributes.items() if one.label} == {
        key: list(one.options) for key, one in declared.attributes.items()
    }


def test_a_translation_may_be_partial_and_come_and_go():
    plain = f'{FILE}[prompts]\nquestions = ["Why?", "How?"]\n'
    translated = f'{plain}[translations.ES]\ntongues.options.en = "Inglés"\nprompts."Why?" = "¿Por qué?"'
    define(plain)
    assert (define(translated), define(translated)) == (["Added the translation into es."], [])
    form = visitor("es").get("/api/v1/attributes/").json()
    tongues = form["attributes"][2]
    assert [tongues["label"], *(one["label"] for one in tongues["options"][:2])] == ["Tongues", "Inglés", "Portuguese"]
    assert form["prompts"]["labels"] == {"Why?": "¿Por qué?", "How?": "How?"}
    assert form["languages"] == [{"code": "en", "name": "English"}, {"code": "es", "name": "Español"}]
    assert define(plain) == ["Removed the translation into es."]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('es = "x"', "Give each language a table"),
        ('Spanish.height.label = "x"', "no language code"),
        ('es.weight.label = "x"', "translations.es.weight] The file declares no such attribute"),
        ('es.height = "x"', "Expected `object`"),
        ('es.height.name = "x"', "unknown field `name`"),
        ('es.faith.options.many = "x"', "declares no option"),
        ('es.faith.options = { none = "x", other = "x" }', "twice"),
        ('es.faith.options.none = " "', "one line"),
        ('es.prompts."Who?" = "x"', "declares no question"),
    ],
)
def test_a_bad_translation_is_refused(table, problem):
    with pytest.raises(BadFile, match=re.escape(problem)):
        define(f"{FILE}[translations]\n{table}")


def test_the_api_and_the_admin_stay_in_english(admin_client):
    spanish = {"Accept-Language": "es"}
    assert "Sorteos" in admin_client.get("/raffles/?language=es").text
    assert translation.get_language() == "en-us"
    assert "Log out" in admin_client.get("/admin/", headers=spanish).text
    error = visitor("es").post("/api/v1/auth/code/", {}).json()["error"]
    assert error["fields"] == {"email": ["This field is required."]}


@pytest.mark.thorough
def test_the_schema_loads_no_catalogue_by_name(client):
    assert client.get("/api/schema/?lang=xx-invented").status_code == 200
    assert "xx-invented" not in trans_real._translations


def test_the_feed_calls_no_translation():
    member, other, called = person(language="es"), person(), set()
    member.feed()
    sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_filename))
    try:
        assert member.feed() == [other.id]
    finally:
        sys.setprofile(None)
    assert any("matching/feed/" in name for name in called)
    assert not [name for name in called if re.search(r"utils/translation/|gettext|cmb/languages", name)]
