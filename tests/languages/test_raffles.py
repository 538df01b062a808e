import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from cmb.durability import repair
from cmb.queue.worker import run_until_empty
from raffles.lifecycle import schedule
from raffles.models import Award
from raffles.prizes import mail
from tests.browsing import look, watched
from tests.matching.staff.scenes import HOSTILE
from tests.people import person
from tests.raffles.making import enter, finish, load, open_raffle

SPANISH = {"Accept-Language": "es-MX,es;q=0.9"}


def won_by_ana(**options):
    raffle = open_raffle(prizes=("Bicicleta", "Cena"), **options)
    schedule.extend(raffle.pk, "test", closes_at=raffle.closes_at + timedelta(days=1))
    enter(person(email="ana@example.com", language="es"))
    finish(raffle)
    run_until_empty()
    return raffle


def test_a_winner_is_told_and_claims_in_their_language(town, client, mailoutbox):
    won_by_ana()
    letters = {one.subject: one.body for one in mailoutbox}
    assert "y tienes 1 boleto." in letters["Se ha cerrado la participación: Spring"]
    assert "/raffles/spring/?language=es" in letters["Has ganado: Spring"]
    link = re.search(r"/prizes/\S+", letters["Has ganado: Spring"])[0]
    assert "Claim my prize" in client.get(f"{link}?language=en").text
    assert "Reclamar mi premio" in client.get(link, headers={"Accept-Language": "en"}).text
    assert "Premios" in client.get("/raffles/spring/", headers={"Accept-Language": "en"}).text


def test_the_page_translates_its_history_and_the_records_stay_as_they_are(town, client):
    raffle = won_by_ana()
    assert client.post(mail.claim_link(Award.objects.get()).partition(":8000")[2], {"decline": ""}).status_code == 302
    client.cookies.clear()
    page = client.get("/raffles/spring/", headers=SPANISH)
    assert (page["Content-Language"], "Accept-Language" in page["Vary"]) == ("es", True)
    for said in (
        '<html lang="es"',
        "Publicado. El sorteo usará un secreto cuyo SHA-256 es",
        "Prorrogado. Iba a cerrarse",
        "Cerrado. El SHA-256 del manifiesto",
        "(verificado).",
        "No quedan suplentes para: Bicicleta (1), Cena (1).",
        ": renuncia",
    ):
        assert said in page.text
    assert raffle.audit.filter(detail="No alternate is left for: Bicicleta (1), Cena (1).").exists()
    for path in ("/raffles/spring/manifest.txt", "/raffles/spring/record.json"):
        assert client.get(path, headers=SPANISH).content == client.get(path).content
    assert "Ese sorteo no existe" in client.get("/raffles/none/", headers=SPANISH).text


def test_a_guest_is_answered_in_the_language_of_the_page(town, client, tmp_path, mailoutbox):
    open_raffle()
    load(tmp_path, "bundle,trigger,weight,email\ng1,file,2,guest@example.com\n")
    replies = [client.post("/raffles/spring/", {"email": "guest@example.com"}, headers=SPANISH) for _ in range(4)]
    run_until_empty()
    assert "y tienes 2 boletos." in mailoutbox[0].body
    assert "Demasiadas solicitudes" in replies[-1].text


def test_the_first_language_is_the_default(town, client, settings):
    settings.MEMBER_LANGUAGES = ["es"]
    assert "Cómo comprobar" in client.get("/draws/verifier/?language=en", headers={"Accept-Language": "en"}).text


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_the_pages_in_a_spanish_browser(page, live_server, settings):
    settings.PUBLIC_URL = live_server.url
    repair.rebuild_indexes()
    won_by_ana(title="Sorteo de primavera", rules=HOSTILE, cap=12_000, timezone="Europe/Madrid")
    page = page.context.browser.new_page(locale="es-ES")
    with watched(page, live_server.url):
        page.goto(f"{live_server.url}/raffles/")
        page.get_by_role("link", name="Sorteo de primavera").click()
        expect(page.get_by_role("heading", name="Comprueba el sorteo")).to_be_visible()
        look(page, "spanish-raffle")
        page.goto(mail.claim_link(Award.objects.get()))
        page.get_by_role("button", name="Reclamar mi premio").click()
        expect(page.get_by_text("Reclamaste este premio el")).to_be_visible()
        look(page, "spanish-claim")
