"""A project with the stock admin and the one setting. test_wheel.py runs it from the small wheel."""

import sys

import django
from django.conf import settings
from django.core.management import call_command

settings.configure(
    CRDT={"FARM": sys.argv[1]},
    SECRET_KEY="test",
    ALLOWED_HOSTS=["testserver"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[
        *(f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")),
        "crdt",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()

from django.contrib import admin  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.contrib.staticfiles import finders  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import include, path  # noqa: E402

urlpatterns = [path("admin/", admin.site.urls), path("sets/", include("crdt.urls"))]

call_command("check")
call_command("makemigrations", "--check", "--dry-run")
call_command("migrate", verbosity=0)
client = Client()
client.force_login(User.objects.create_superuser("staff"))
body = {"records": [{"key": "k", "member": "a member", "score": 1}]}
assert client.post("/sets/insert/", body, content_type="application/json").status_code == 200
assert client.get("/sets/select/", headers={"Accept": "text/html,*/*"}).status_code == 405
assert b"/admin/crdt/set/" in client.get("/admin/").content
for page, text in [("", b"?key=k"), ("browse/?key=k", b"a member"), ("compare/?key=k", b"Tombstones")]:
    assert text in client.get(f"/admin/crdt/set/{page}").content
assert finders.find("crdt/admin.css")
