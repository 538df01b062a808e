"""A form that is sent twice, as by a double click, acts once."""

import hashlib
import time
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from cmb.dashboard.pages import View, show

REMEMBERED_SECONDS = 600
WAIT_SECONDS = 25
RUNNING = "running"
SENT_TWICE = "This form was sent twice, and counted once."


def once(view: View) -> View:
    """A repeat waits for the first, and is sent where that was. Only a redirect counts as having acted."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Django masks the token anew for each page, so it tells a repeat from the same form filled in again.
        if request.method != "POST" or "csrfmiddlewaretoken" not in request.POST:
            return view(request, *args, **kwargs)
        key, deadline = _key(request), time.monotonic() + WAIT_SECONDS
        while not cache.add(key, RUNNING, REMEMBERED_SECONDS):
            if (outcome := cache.get(key, RUNNING)) != RUNNING:
                return _repeat(request, *outcome)
            if time.monotonic() > deadline:
                return _still_running(request)
            time.sleep(0.05)
        try:
            response = view(request, *args, **kwargs)
        except BaseException:
            cache.delete(key)
            raise
        if isinstance(response, HttpResponseRedirect):
            cache.set(key, (response.url, _messages(request)), REMEMBERED_SECONDS)
        else:
            cache.delete(key)
        return response

    return guarded


def _key(request: HttpRequest) -> str:
    digest = hashlib.sha256(repr((request.user.pk, request.get_full_path(), sorted(request.POST.lists()))).encode())
    for _, uploads in request.FILES.lists():
        for upload in uploads:
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
    return f"staff-form:{digest.hexdigest()}"


def _messages(request: HttpRequest) -> list[tuple[int, str]]:
    storage: Any = messages.get_messages(request)
    waiting = [(message.level, str(message)) for message in storage]
    storage.used = False
    return waiting


def _repeat(request: HttpRequest, url: str, said: list[tuple[int, str]]) -> HttpResponse:
    """The browser has dropped the first reply, and its messages with it."""
    waiting = _messages(request)
    for message in (*said, (messages.INFO, SENT_TWICE)):
        if message not in waiting:
            messages.add_message(request, *message)
    return HttpResponseRedirect(url)


def _still_running(request: HttpRequest) -> HttpResponse:
    explanation = "This form was sent twice, and the first has not finished. See what it did before you send it again."
    response = show(request, "dashboard/refused", "Still working", explanation=explanation)
    response.status_code = 409
    return response
