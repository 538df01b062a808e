"""Middleware that a project adds, and CORS."""

import pytest
from django.core.checks import run_checks
from django.http import HttpResponse
from django.test import RequestFactory
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin

from cmb.api.handler import Handler
from matching.contacts import services
from tests.people import person

ORIGIN = "https://app.example.com"


class Added(MiddlewareMixin):
    def process_request(self, request):
        request.calls = ["request"]

    def process_view(self, request, view, args, kwargs):
        request.calls.append("view")
        return HttpResponse(status=426) if "X-Old-App" in request.headers else None

    def process_exception(self, request, error):
        return HttpResponse(str(error), status=502)

    def process_template_response(self, request, response):
        request.calls.append("template")
        return response

    def process_response(self, request, response):
        response["X-Calls"] = " ".join(request.calls)
        response.set_cookie("region", "eu")
        return response


@async_only_middleware
def asynchronous(get_response):
    async def answer(request):
        response = await get_response(request)
        response.content = b"replaced"
        return response

    return answer


@pytest.fixture(params=["first", "last"])
def added(request, settings):
    name = f"{__name__}.Added"
    settings.MIDDLEWARE = [name, *settings.MIDDLEWARE] if request.param == "first" else [*settings.MIDDLEWARE, name]


def test_each_hook_runs_once_and_the_pages_middleware_does_not(added, town, client):
    response = person().request("get", "me/")
    assert (response.status_code, response["X-Calls"]) == (200, "request view template")
    assert "X-Frame-Options" not in response
    assert client.get("/admin/login/")["X-Calls"] == "request view template"


def test_it_can_refuse_and_sees_refusals(added, client):
    assert client.get("/api/v1/me/", headers={"X-Old-App": "1"}).status_code == 426
    missing = client.get("/api/v1/nothing/")
    assert (missing.json()["error"]["code"], missing["X-Calls"]) == ("not_found", "request")


def test_it_can_answer_for_a_view_that_failed(added, town, monkeypatch):
    monkeypatch.setattr(services, "count_contacts", lambda _: 1 / 0)
    assert person().request("get", "contacts/").content == b"division by zero"


def test_its_cookies_leave_the_server(added, db):
    sent = []
    Handler()(RequestFactory().get("/api/v1/photos/none/").environ, lambda _, headers: sent.extend(headers))
    assert ("Set-Cookie", "region=eu; Path=/") in sent


def test_it_may_be_asynchronous_and_change_the_body(settings, client):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.asynchronous"]
    response = client.get("/api/v1/me/")
    assert (response.content, response["Content-Length"]) == (b"replaced", "8")


def test_a_wrong_name_fails_the_check(settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "no.Such"]
    assert [message.id for message in run_checks(tags=["cmb"])] == ["cmb.E020"]


def test_no_origin_is_allowed_by_default(client):
    assert "Access-Control-Allow-Origin" not in client.get("/api/v1/me/", headers={"Origin": ORIGIN})


def test_a_listed_origin_may_call_the_api_and_read_its_errors(settings, client, db):
    settings.CORS_ALLOWED_ORIGINS = [ORIGIN]
    asked = client.options("/api/v1/me/", headers={"Origin": ORIGIN, "Access-Control-Request-Method": "PATCH"})
    assert asked.status_code == 200
    assert "authorization" in asked["Access-Control-Allow-Headers"]
    for path in ("/api/v1/me/", "/api/v1/nothing/"):
        response = client.get(path, headers={"Origin": ORIGIN})
        assert response["Access-Control-Allow-Origin"] == ORIGIN
        assert "Retry-After" in response["Access-Control-Expose-Headers"]
    assert "Access-Control-Allow-Origin" not in client.get("/api/v1/me/", headers={"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in client.get("/admin/login/", headers={"Origin": ORIGIN})
