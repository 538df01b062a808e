"""docs/extending.md and the example app, on the built wheel and outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from benchmarks.servers import free_port, running, wait_until

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
MIDDLEWARE = """
def stamp(get_response):
    def answer(request):
        response = get_response(request)
        response["X-Stamp"] = "tulip"
        return response
    return answer
"""
BUY = """
from django.utils.timezone import now
from billing.models import Purchase
from matching.people.models import Profile
Purchase.objects.create(profile=Profile.objects.get(), product="lifetime", created_at=now())
"""
HOME_PAGE = """
from django.contrib.auth.models import User
from django.test import Client
client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.create_superuser("invented"))
print(client.get("/admin/").text)
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("wheel"), Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", folder, CHECKOUT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder / "venv"], check=True)
    into = ["--python", folder / "venv/bin/python", "--constraints", CHECKOUT / "requirements.lock"]
    subprocess.run([uv, "pip", "install", "--quiet", *into, *folder.glob("*.whl")], check=True)
    return folder / "venv/bin"


@pytest.fixture
def environment(programs, tmp_path):
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    return {
        "PATH": path,
        "HOME": str(Path.home()),
        "CMB_DATA_DIR": str(tmp_path / "data"),
        "CMB_REDIS_TIMEOUT_MS": "10000",
    }


@pytest.fixture
def run(environment, tmp_path):
    def run(*command, fails=False, **variables):
        done = subprocess.run(command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        return done.stderr if fails else done.stdout

    return run


def test_a_new_project_serves_the_example_app(run, environment, tmp_path):
    run("cmb", "startproject", "tulip")
    project, manage = tmp_path / "tulip", ("python", "tulip/manage.py")
    assert "/data/" in (project / ".gitignore").read_text()
    shutil.copytree(CHECKOUT / "examples/billing", project / "billing")
    (project / "tulip/middleware.py").write_text(MIDDLEWARE)
    with (project / "tulip/settings.py").open("a") as settings:
        settings.write('INSTALLED_APPS += ["billing"]\nMIDDLEWARE += ["tulip.middleware.stamp"]\n')
    (project / "templates/account").mkdir()
    (project / "templates/account/code_email.txt").write_text("Tulip's code\n\nTulip says {{ code }}\n")
    run(*manage, "makemigrations", "--check")

    port, log = free_port(), tmp_path / "log"
    url, serve = f"http://127.0.0.1:{port}", [*manage, "serve", "--port", str(port), "--workers", "1"]
    with (
        log.open("w") as output,
        running(serve, cwd=tmp_path, env=environment, stdout=output),
        httpx.Client(base_url=f"{url}/api/v1/", timeout=60, trust_env=False) as api,
    ):
        wait_until(lambda: "API docs" in log.read_text(), "the server", 120)
        schema = api.get(f"{url}/api/schema/?format=json").json()
        assert schema["paths"]["/api/v1/purchases/"]["get"]["tags"] == ["billing"] == [schema["tags"][-1]["name"]]
        assert schema["components"]["schemas"]["Purchase"]["properties"]["product"]["example"] == "plus_monthly"
        refused = api.get("purchases/")
        assert (refused.status_code, refused.headers["X-Stamp"]) == (401, "tulip")

        # The worker writes the e-mail, so it too has the project's settings.
        api.post("auth/code/", json={"email": "ada@example.com"}).raise_for_status()
        wait_until(lambda: "Tulip says" in log.read_text(), "the e-mail", 60)
        code = re.search(r"Tulip says (\w+)", log.read_text())[1]
        ticket = api.post("auth/verify/", json={"email": "ada@example.com", "code": code}).json()["ticket"]
        ada = {"name": "Ada", "gender": "woman", "seeks": ["man"], "birth_date": "1994-03-09"}
        more = {"ticket": ticket, "password": "seven small boats", "latitude": 40.73, "longitude": -73.99}
        api.headers["Authorization"] = f"Bearer {api.post('auth/sign-up/', json=ada | more).json()['token']}"

        run(*manage, "shell", "-c", BUY)
        (bought,) = api.get("purchases/").json()
        assert bought["product"] == "lifetime"
        assert api.get("account/export/").json()["purchases"] == [bought]
        assert re.search(r"Purchases in the last day.*lifetime", run(*manage, "shell", "-c", HOME_PAGE), re.DOTALL)

        assert api.delete("account/").status_code == 202
        wait_until(lambda: run(*manage, "dumpdata", "billing").strip() == "[]", "erasure", 60)


def test_variables_add_an_app_and_name_a_wrong_one(run):
    examples = str(CHECKOUT / "examples")
    assert "/api/v1/purchases/" in run(
        "cmb", "spectacular", "--fail-on-warn", CMB_EXTRA_APPS="billing", PYTHONPATH=examples
    )
    for name in ("billling", "billing.nothing", "examples/billing"):
        message = run("cmb", "check", fails=True, CMB_EXTRA_APPS=name, PYTHONPATH=examples)
        assert message.startswith(f"cmb: CMB_EXTRA_APPS names '{name}'")
    assert "cmb.E020" in run("cmb", "check", fails=True, CMB_EXTRA_MIDDLEWARE="no.Such")
    assert "'no.settings' cannot be imported" in run("cmb", "check", "--settings", "no.settings", fails=True)
    assert "already called 'feed'" in run("cmb", "startproject", "feed", fails=True)


@pytest.mark.parametrize("added", [["cmb", "matching.people"], ["matching.people"]])
def test_a_stock_project_is_told_the_lines_that_make_it_work(run, tmp_path, added):
    run("django-admin", "startproject", "stock", ".")
    settings, manage = tmp_path / "stock/settings.py", tmp_path / "manage.py"
    settings.write_text(f"{settings.read_text()}\nINSTALLED_APPS += {added}\n")
    message = run("python", "manage.py", "check", fails=True).partition("End your settings file with")[2]
    star, apps, *main = re.findall(r"^    (.+)", message, re.MULTILINE)

    run("django-admin", "startapp", "your_app")
    settings.write_text(f"{settings.read_text()}\n{star}\n{apps}\n")
    manage.write_text(manage.read_text().replace("execute_from_command_line(sys.argv)", "; ".join(main)))
    run("python", "manage.py", "rebuild")


def test_spanish_needs_no_gettext_and_a_project_adds_french(run, programs, tmp_path):
    run("cmb", "startproject", "tulip", ".")
    run("python", "manage.py", "makemessages", "--locale", "fr", "--ignore", "data")
    catalogue = tmp_path / "locale/fr/LC_MESSAGES/django.po"
    catalogue.write_text(catalogue.read_text().replace('"Raffles"\nmsgstr ""', '"Raffles"\nmsgstr "Tombolas"'))
    run("python", "manage.py", "compilemessages", "--locale", "fr")
    script = (
        "import django; django.setup()\n"
        "from django.template.loader import render_to_string; from cmb import languages\n"
        "for code in ('es', 'fr'):\n"
        "    with languages.writing_in(code): print(render_to_string('raffles/index.html'))"
    )
    variables = {"PATH": str(programs), "CMB_LANGUAGES": "en,es,fr", "DJANGO_SETTINGS_MODULE": "tulip.settings"}
    assert re.findall("<h1>(.*)</h1>", run("python", "-c", script, **variables)) == ["Sorteos", "Tombolas"]
