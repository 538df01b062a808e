"""Troubles of a few clients, which other members should not notice. Each yields a count of the statuses they got."""

import os
import resource
import socket
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO
from itertools import count
from urllib.parse import urlsplit

import httpx
import psycopg
from PIL import Image

from benchmarks.faults import streams
from benchmarks.faults.clients import Member
from benchmarks.faults.rig import Rig

STRANGERS = 16

type Call = Callable[[httpx.Client], httpx.Response]


@contextmanager
def _repeating(rig: Rig, calls: list[Call]) -> Iterator[Counter[int]]:
    statuses: Counter[int] = Counter()
    stopping = threading.Event()

    def repeat(call: Call) -> list[int]:
        found = [call(http).status_code]
        while not stopping.wait(1):
            found.append(call(http).status_code)
        return found

    with (
        httpx.Client(base_url=f"{rig.url}/api/v1/", timeout=90, trust_env=False) as http,
        ThreadPoolExecutor(len(calls)) as pool,
    ):
        results = pool.map(repeat, calls)
        try:
            yield statuses
        finally:
            stopping.set()
        statuses.update(status for found in results for status in found)


def _as(member: Member) -> dict[str, str]:
    return {"Authorization": f"Bearer {member.token}"}


def _upload(member: Member, content: bytes, http: httpx.Client) -> httpx.Response:
    return http.post("me/photos/", files={"file": content}, headers=_as(member))


@contextmanager
def _stalled_clients(rig: Rig, strangers: list[Member]) -> Iterator[Counter[int]]:
    """Half-sent sign-ins and photos. The sign-ins are finished at the end."""
    address, statuses = ("127.0.0.1", urlsplit(rig.url).port or 80), Counter[int]()
    head = "POST /api/v1/{} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}\r\n"
    with ExitStack() as stack:
        for member in strangers * 2:
            token = f"Authorization: Bearer {member.token}\r\n"
            start = head.format("me/photos/", "multipart/form-data; boundary=x", 5_000_000, token)
            stack.enter_context(socket.create_connection(address)).sendall(start.encode() + bytes(200_000))
        clients = [stack.enter_context(socket.create_connection(address, timeout=30)) for _ in range(100)]
        for client in clients:
            client.sendall(head.format("auth/sign-in/", "application/json", 2, "").encode() + b"{")
        yield statuses
        for client in clients:
            client.sendall(b"}")
            statuses[int(client.recv(12)[9:])] += 1


@contextmanager
def _held_locks(rig: Rig, strangers: list[Member]) -> Iterator[Counter[int]]:
    """Sixteen requests of one member wait for a locked row, and one each of fifteen others."""

    def edit(member: Member, http: httpx.Client) -> httpx.Response:
        return http.patch("me/", json={"bio": "Invented."}, headers=_as(member))

    with psycopg.connect(rig.postgres.url) as holder:
        ids = [member.id for member in strangers]
        holder.execute("SELECT FROM people_profile WHERE public_id = ANY(%s) FOR NO KEY UPDATE", [ids])
        with _repeating(rig, [partial(edit, member) for member in strangers + strangers[:1] * 15]) as statuses:
            yield statuses


@cache
def _vast_pictures() -> list[bytes]:
    """Small files of 52 million pixels."""
    kinds = [
        ("RGBA", "WEBP", {"lossless": True, "method": 0, "quality": 0}),
        ("LA", "PNG", {"compress_level": 1}),
        ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
    ]
    files = [BytesIO() for _ in kinds]
    for file, (mode, format, options) in zip(files, kinds, strict=True):
        Image.new(mode, (7200, 7200)).save(file, format, **options)
    return [file.getvalue() for file in files]


def _hostile_images(rig: Rig, strangers: list[Member]) -> AbstractContextManager[Counter[int]]:
    pictures = _vast_pictures() * 2
    return _repeating(rig, [partial(_upload, *pair) for pair in zip(strangers, pictures, strict=False)])


def _many_sign_ins(rig: Rig, strangers: list[Member]) -> AbstractContextManager[Counter[int]]:
    numbers = count()

    def sign_in(http: httpx.Client) -> httpx.Response:
        return http.post("auth/sign-in/", json={"email": f"nobody{next(numbers)}@example.com", "password": "wrong"})

    return _repeating(rig, [sign_in] * 8)


@contextmanager
def _full_disk(rig: Rig, strangers: list[Member]) -> Iterator[Counter[int]]:
    """The kernel lets no file of the service grow. PostgreSQL and Redis have disks of their own."""
    Image.new("RGB", (600, 400)).save(picture := BytesIO(), "JPEG")
    files = [picture.getvalue(), picture.getvalue() + os.urandom(500_000)]  # One is held in memory, one on disk.
    usual, processes = resource.getrlimit(resource.RLIMIT_FSIZE), rig.processes()
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (0, usual[1]))
    with _repeating(rig, [partial(_upload, *pair) for pair in zip(strangers[::-1], files, strict=False)]) as statuses:
        yield statuses
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, usual)


@dataclass(frozen=True)
class Nuisance:
    cause: Callable[[Rig, list[Member]], AbstractContextManager[Counter[int]]]
    statuses: frozenset[int]  # What its own clients may be told.
    prepare: Callable[[], object] = list  # Before the normal p99 is measured.
    slowdown: float | None = 2  # Of other members' p99.


NUISANCES = {
    "stalled-clients": Nuisance(_stalled_clients, frozenset({400, 429})),
    "held-locks": Nuisance(_held_locks, frozenset({503})),
    "hostile-images": Nuisance(_hostile_images, frozenset({201, 413, 503}), prepare=_vast_pictures),
    # Hashing is meant to be costly, and takes its share of the processors.
    "many-sign-ins": Nuisance(_many_sign_ins, frozenset({400, 401, 429, 503}), slowdown=None),
    "reconnecting-streams": Nuisance(streams.reconnecting, frozenset({streams.OPENED})),
    "full-disk": Nuisance(_full_disk, frozenset({503})),
}
