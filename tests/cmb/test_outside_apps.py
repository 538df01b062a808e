"""Which routes an installed app publishes, and what its `reference.toml` adds."""

import sys

import pytest
from django.core.checks import run_checks

from cmb import routes
from cmb.api.reference import reference

URLS = "from django.urls import path\nurlpatterns = [path('shop/', print)]\n"


@pytest.fixture
def install(tmp_path, settings, monkeypatch):
    def install(folder="project", toml=None):
        app = tmp_path / folder / "shop"
        (app / "api").mkdir(parents=True)
        for name, text in {"__init__.py": "", "urls.py": URLS, "api/urls.py": URLS, "api/reference.toml": toml}.items():
            if text is not None:
                (app / name).write_text(text)
        monkeypatch.syspath_prepend(app.parent)
        settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "shop"]
        reference.cache_clear()

    yield install
    reference.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("folder", "toml", "served"), [("project", None, True), ("site-packages", "", True), ("site-packages", None, False)]
)
def test_a_library_publishes_nothing_unless_it_was_written_for_this_site(install, folder, toml, served):
    install(folder, toml)
    modules = {one.urlconf_module.__name__ for one in routes.api_routes() + routes.page_routes()}
    assert ("shop.api.urls" in modules) == served
    assert not {"shop.urls", "crdt.urls", "rest_framework.urls", "django.contrib.auth.urls"} & modules
    assert [message.id for message in run_checks(tags=["cmb"])] == ([] if served else ["cmb.W020"])


def test_an_app_adds_to_ours_and_its_examples_stay_its_own(install):
    install(toml='\ufeff[errors.throttled]\r\nfrom = ["GET shop/"]\r\n[examples]\r\nname = "Roses"')
    assert {"GET shop/", "PATCH me/"} <= set(reference().errors["throttled"].routes)
    assert reference().example("shop.api.views", "Gift", "name") == "Roses"
    assert reference().example("matching.chat.api", "Card", "name") == "Ada"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[errors", "line 1|end of document"),
        ("[error.gone]", "unknown field `error`"),
        ('[errors.sold_out]\nfrom = ["*"]', "no app describes 'sold_out'"),
        ('[errors.sold_out]\nmeaning = "None is left."', "needs a `meaning`, and a `status`"),
        ('[errors.banned]\nstatus = 409\nmeaning = "Mine."', "another app describes 'banned'"),
    ],
)
def test_a_faulty_reference_fails_the_check_by_name(install, toml, cause):
    install(toml=toml)
    (message,) = run_checks(tags=["cmb"])
    assert "shop/api/reference.toml" in message.msg
    assert any(one in message.msg for one in cause.split("|"))
