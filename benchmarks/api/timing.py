"""Times each operation over HTTP for the two members in turn, and counts its queries in this process."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext
from rest_framework.authentication import TokenAuthentication
from rest_framework.authtoken.models import Token as DrfToken
from rest_framework.request import Request

from benchmarks.api.calls import CALLS, PAGE
from benchmarks.api.history import Town
from benchmarks.api.scene import Scene, sign_in
from benchmarks.figures import Figure
from cmb.redis.client import get_client
from cmb.redis.keys import delete_matching
from matching.accounts import erasure
from matching.contacts.models import ContactList
from matching.people import identities
from matching.people.authentication import BearerAuthentication
from matching.people.models import Profile, Token
from matching.safety.models import SealedRecord

DELETIONS = ("DELETE account/", "POST auth/delete-account/")
GROWS_WITH_HISTORY = ("GET account/export/", *DELETIONS)

# Takes the method, URL, body and headers, and returns the status and the reply.
Send = Callable[[str, str, bytes, dict[str, str]], tuple[int, bytes]]


def compare(town: Town, url: str, operation: str, *, quick: bool) -> Iterator[Figure]:
    scenes = (town.heavy_scene(), town.new_scene())
    times: tuple[list[float], ...] = ([], [])
    counts: list[int] = []

    def counting(method: str, path: str, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
        with CaptureQueriesContext(connection) as queries:
            client = Client(SERVER_NAME="127.0.0.1")
            response = client.generic(method, path, body, headers.pop("Content-Type"), headers=headers)
        counts.append(len(queries))
        return response.status_code, response.content

    with closing(HTTPConnection(urlsplit(url).netloc)) as http:

        def over_http(method: str, path: str, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
            http.request(method, path, body, headers)
            response = http.getresponse()
            return response.status, response.read()

        fewest_rounds, deadline = (3, time.monotonic() + 0.4) if quick else (7, time.monotonic() + 1.5)
        while len(times[0]) < fewest_rounds or time.monotonic() < deadline:
            for scene, taken in zip(scenes, times, strict=True):
                taken.append(_call(scene, operation, over_http))
    for scene in scenes:
        _call(scene, operation, counting)
    heavy, new = (1000 * median(taken) for taken in times)
    if operation in GROWS_WITH_HISTORY:
        yield Figure(f"{operation}, heavy member beside new", "ms", heavy, new)
    else:
        yield Figure.within(f"{operation}, heavy member beside new", "ms", heavy, new, times=1.5).unjudged_if(quick)
    yield Figure.within(f"{operation}, queries", "queries", counts[0], counts[1], times=1)


def _call(scene: Scene, operation: str, send: Send) -> float:
    Token.objects.filter(profile=scene.member).delete()
    call, before = CALLS[operation](scene), Profile.objects.get(pk=scene.member.pk)
    method, path, body, content_type = call.request(operation)
    headers = {"Authorization": f"Bearer {sign_in(scene.member)}", "Content-Type": content_type}
    delete_matching(get_client(), "throttle:*")
    ContactList.objects.filter(pk=scene.member.pk).update(uploads=0)
    started = time.perf_counter()
    status, reply = send(method, path, body, headers)
    taken = time.perf_counter() - started
    if status >= 300:
        raise RuntimeError(f"{operation} failed: {status} {reply[:300]!r}")
    _check_page(operation, call.query, reply)
    if operation in DELETIONS:
        before.save()  # No worker runs, so this brings the member back with all their history.
        SealedRecord.objects.filter(member=before).delete()
        identities.set_mailboxes({before.pk: before.email})
    return taken


def _check_page(operation: str, query: dict[str, object], reply: bytes) -> None:
    """A short page would make the comparison unfair. The lists left out hold one item for both members."""
    if "limit" in query and not operation.endswith(("devices/", "entries/")):
        results = json.loads(reply)["results"]
        if len(results) != PAGE:
            raise RuntimeError(f"{operation} returned {len(results)} results, not {PAGE}")


def signing_in(member: Profile) -> Figure:
    drf_key = DrfToken.objects.create(user=User.objects.create_user("baseline")).key
    contenders: list[tuple[Any, Request, list[float]]] = [
        (checker, Request(RequestFactory().get("/", headers={"Authorization": header})), [])
        for checker, header in (
            (BearerAuthentication(), f"Bearer {sign_in(member)}"),
            (TokenAuthentication(), f"Token {drf_key}"),
        )
    ]
    for _ in range(1000):
        for checker, request, taken in contenders:
            started = time.perf_counter()
            if not checker.authenticate(request):
                raise RuntimeError(f"{checker} refused its token")
            taken.append(time.perf_counter() - started)
    ours, drf = (1e6 * median(taken) for _, _, taken in contenders)
    return Figure.within("Signing a request in, beside DRF's TokenAuthentication", "µs", ours, drf, times=1)


def erasing(member: Profile) -> Figure:
    erasure.erase_account(member.pk)
    started = time.perf_counter()
    erasure.finish_erasure(str(member.pk))
    return Figure("The worker's part of deleting the heavy member", "s", time.perf_counter() - started)
