"""What every page of the admin does by default."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib import admin
from django.contrib.auth.models import AnonymousUser, Group, Permission, User
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpResponseRedirect
from django.urls import reverse

from cmb.dashboard import menu
from cmb.dashboard.resubmission import SENT_TWICE, once
from tests.admin_forms import form_on

pytestmark = pytest.mark.django_db


@pytest.fixture
def ann():
    return User.objects.create(username="ann", first_name="Ann", is_staff=True)


def test_a_stale_form_saves_only_what_its_user_changed(admin_client, ann):
    path = f"/admin/auth/user/{ann.pk}/change/"
    opened = form_on(admin_client.get(path))
    User.objects.filter(pk=ann.pk).update(is_active=False, first_name="Anne")
    ann.user_permissions.add(Permission.objects.first())
    assert admin_client.post(path, opened | {"last_name": "Lee"}).status_code == 302
    ann.refresh_from_db()
    assert (ann.first_name, ann.last_name, ann.is_active, ann.user_permissions.count()) == ("Anne", "Lee", False, 1)


def test_a_field_that_both_changed_is_refused_once_and_keeps_what_was_typed(admin_client, ann):
    path = f"/admin/auth/user/{ann.pk}/change/"
    opened = form_on(admin_client.get(path))
    User.objects.filter(pk=ann.pk).update(first_name="Anne", is_active=False)
    refused = admin_client.post(path, opened | {"first_name": "Annie", "last_name": "Lee"})
    assert "changed to “Anne” after you opened" in refused.text
    assert User.objects.get(pk=ann.pk).last_name == ""
    assert admin_client.post(path, form_on(refused)).status_code == 302
    ann.refresh_from_db()
    assert (ann.first_name, ann.last_name, ann.is_active) == ("Annie", "Lee", False)


def test_a_conflict_names_the_rows_that_are_chosen_now(admin_client, ann):
    path = f"/admin/auth/user/{ann.pk}/change/"
    opened = form_on(admin_client.get(path))
    ann.groups.create(name="Night shift")
    refused = admin_client.post(path, opened | {"groups": Group.objects.create(name="Day shift").pk})
    assert "changed to “Night shift” after" in refused.text


def test_a_form_sent_twice_acts_once_and_a_new_one_acts_again(admin_client):
    path = "/admin/auth/group/add/"
    filled = form_on(admin_client.get(path)) | {"name": "Night shift"}
    first = admin_client.post(path, filled)
    Group.objects.filter(name="Night shift").delete()
    del admin_client.cookies["messages"]
    second = admin_client.post(path, filled, follow=True)
    assert second.redirect_chain == [(first.url, 302)]
    assert "was added" in second.text
    assert SENT_TWICE in second.text
    assert not Group.objects.filter(name="Night shift").exists()
    admin_client.post(path, form_on(admin_client.get(path)) | {"name": "Night shift"})
    assert Group.objects.filter(name="Night shift").exists()


def test_a_repeat_waits_for_the_first(rf):
    together, acted = threading.Barrier(2), []

    @once
    def view(request):
        acted.append(request)
        threading.Event().wait(0.1)
        return HttpResponseRedirect("/done/")

    def click(_):
        request = rf.post("/", {"csrfmiddlewaretoken": "same"})
        request.user, request._messages = AnonymousUser(), CookieStorage(request)
        together.wait()
        return view(request).url

    with ThreadPoolExecutor(2) as pool:
        assert (list(pool.map(click, range(2))), len(acted)) == (["/done/"] * 2, 1)


@pytest.mark.thorough
def test_every_list_is_titled_as_in_the_sidebar(admin_client):
    for model in admin.site._registry:
        meta = model._meta
        page = admin_client.get(reverse(f"admin:{meta.app_label}_{meta.model_name}_changelist"), follow=True).text
        title = menu.ENTRIES[meta.label].title
        assert title in re.search(r"<title>(.*?)</title>", page, re.DOTALL)[1], meta.label
        assert re.search(r"truncate tracking-tight\">(.*?)</a>", page)[1] == title, meta.label
        assert "yielded into no results" not in page


def test_signing_in_at_the_sign_in_page_leads_to_the_dashboard(client, admin_user):
    assert client.post("/admin/login/", {"username": "admin", "password": "password"}).url == "/admin/"
