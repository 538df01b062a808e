"""A viewer, people who are hidden from them in every way, and worlds that differ only in those people."""

import json
import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from django.db import transaction

from benchmarks.api.scene import CENTRE, Partner, Scene, invent
from matching.accounts.erasure import erase_account, finish_erasure
from matching.contacts import hiding
from matching.contacts import services as contacts
from matching.decisions import sent_likes
from matching.decisions.matches import end_match
from matching.decisions.models import Source, Verdict
from matching.decisions.services import decide, record_seen
from matching.people.models import Profile
from matching.people.services import update_profile
from matching.safety import blocks, sanctions
from matching.screening import holds
from raffles.entries import earning

PASTS = ("stranger", "seen", "passed", "liked", "admirer", "passed admirer", "match")
OUT_OF_LISTS = ("stranger", "seen", "passed", "liked", "passed admirer")
WOMAN, NOT_WOMEN = 1, 6
FRIENDS = [1, 2, 3, 4]


def _nothing(viewer, other):
    pass


def _pause(viewer, other):
    update_profile(other.pk, paused=True)


def _go_incognito(viewer, other):
    sent_likes.withdraw(other.pk, viewer.pk)
    update_profile(other.pk, incognito=True)


def _block_and_lift(viewer, other):
    blocks.block(viewer.pk, other.pk)
    blocks.lift_block(viewer.pk, other.public_id)


def _erase(viewer, other):
    erase_account(other.pk)
    finish_erasure(str(other.pk))


@dataclass(frozen=True)
class Way:
    pasts: tuple[str, ...]
    before: Callable = _nothing  # Before the worlds part.
    after: Callable = _nothing  # In each world, after the person has changed.
    only_place: bool = False  # Their card is on show, but where they are now is not.
    keeps: tuple[str, ...] = ()  # The fields that hide them.


WAYS = {
    "blocks the viewer": Way(PASTS, lambda viewer, other: blocks.block(other.pk, viewer.pk)),
    "blocked by the viewer": Way(PASTS, lambda viewer, other: blocks.block(viewer.pk, other.pk)),
    "banned": Way(PASTS, lambda viewer, other: sanctions.ban(other.pk, by=None)),
    "deleted": Way(PASTS, after=lambda viewer, other: erase_account(other.pk)),
    "erased": Way(("stranger", "match"), after=_erase),
    "paused": Way(OUT_OF_LISTS, _pause),
    "held": Way(PASTS[:-1], lambda viewer, other: holds.hold_account(other.pk, "Invented.")),
    "incognito": Way(PASTS[:-1], _go_incognito),
    "hides from the viewer": Way(PASTS[:-1], lambda viewer, other: hiding.add(other.pk, [viewer.email])),
    "like withdrawn": Way(("liked",), lambda viewer, other: sent_likes.withdraw(viewer.pk, other.pk)),
    "seeks others": Way(
        OUT_OF_LISTS, lambda viewer, other: update_profile(other.pk, seeks=NOT_WOMEN), keeps=("seeks",)
    ),
    "unmatched": Way(("match",), lambda viewer, other: end_match(viewer.pk, other.pk)),
    "blocked and unblocked": Way(("match",), _block_and_lift),
    "decided on": Way(("passed", "passed admirer")),
    "in sent likes": Way(("liked",), only_place=True),
    "in likes or matches": Way(("admirer", "match"), only_place=True),
    "paused in likes or matches": Way(("admirer", "match"), _pause, only_place=True),
}
CASES = [(name, past) for name, way in WAYS.items() for past in way.pasts]
# The last pass hides nobody, since it can be undone. In these cases the viewer passes on someone else afterwards,
# and does not ask to look again.
SHOWN_BY_UNDO = {
    ("decided on", "passed"),
    *((way, "passed admirer") for way in ("decided on", "paused", "seeks others")),
}


@dataclass
class Hidden:
    label: str
    way: Way
    profile: Profile
    match: str = ""
    message: str = ""


def place(km_north):
    return {"latitude": CENTRE["latitude"] + km_north / 111.195, "longitude": CENTRE["longitude"]}


def nearby_and_suitable(random):
    return {**place(random.uniform(0, 4)), "name": "Near", "seeks": 7}


def anyone_anywhere(random):
    return {
        **place(random.choice([random.uniform(5, 45), random.uniform(60, 400), -3000])),
        "name": "Renamed",
        "bio": "Rewritten",
        "prompts": [{"question": "Where?", "answer": "Elsewhere."}],
        "gender": random.choice([1, 2, 4]),
        "birth_date": date(random.randint(1950, 2004), 6, 1),
        "seeks": random.choice([7, NOT_WOMEN]),
        "max_age": random.choice([19, 120]),
        "max_distance_km": random.choice([1, 50, 20_000]),
        "country": "FR",
        "timezone": "Asia/Tokyo",
    }


class Town(Scene):
    def __init__(self, cases, random):
        super().__init__(invent(gender=WOMAN))
        self.entrants = []
        self.hidden = [
            Hidden(f"{way}, {past}", WAYS[way], invent(**place(random.uniform(2, 30)))) for way, past in cases
        ]
        for one, (_, past) in zip(self.hidden, cases, strict=True):
            self._live_through(one, past)
        if any(case in SHOWN_BY_UNDO for case in cases):
            update_profile(self.passed().pk, paused=True)
        everyone = [self.member, *(one.profile for one in self.hidden)]
        contacts.store({one.pk: contacts.pack(FRIENDS) for one in everyone})

    def _live_through(self, one, past):
        me, other = self.member.pk, one.profile.pk
        if past == "seen":
            record_seen(me, {other: Source.NEARBY})
        if past in ("admirer", "passed admirer", "match"):
            decide(other, me, Verdict.LIKE, note="Hello")
        if past in ("passed", "passed admirer"):
            decide(me, other, Verdict.PASS)
        if past in ("liked", "match") and (match := decide(me, other, Verdict.LIKE).match):
            one.match = match.public_id
            one.message = self.message_from(Partner(one.profile, one.match))

    def share_raffles(self):
        """The viewer and all who will be hidden are in an open raffle and in a drawn one."""
        self.entrants = [one.profile for one in self.hidden]
        assert self.entered_raffle != self.drawn_raffle
        self.entrants = []

    def enter_raffle(self):
        raffle = super().enter_raffle()
        for one in self.entrants:
            earning.enter(raffle, one.pk, "join")
        return raffle

    def hide(self):
        for one in self.hidden:
            one.way.before(self.member, one.profile)
        self.known = set(Profile.objects.values_list("public_id", flat=True))

    def change_the_hidden(self, invent_changes, random):
        for one in self.hidden:
            changes = invent_changes(random)
            if one.way.only_place:
                changes = {name: changes[name] for name in ("latitude", "longitude")}
            else:
                contacts.store({one.profile.pk: contacts.pack(FRIENDS[: random.randint(0, 4)])})
            update_profile(one.profile.pk, **{name: new for name, new in changes.items() if name not in one.way.keeps})
            one.way.after(self.member, one.profile)

    def observe(self, response):
        """All of a reply but what is random or follows the clock in any world."""
        headers = {name: value for name, value in response.items() if name not in _VARYING_HEADERS}
        if response.get("Content-Type") != "application/json" or not response.content:
            return response.status_code, headers, None
        text = _ID.sub(lambda found: found[0] if found[0] in self.known else "ID", _FRESH.sub("", response.text))
        return response.status_code, headers, json.loads(text)


_VARYING_HEADERS = {"Content-Length", "Cache-Control", "Retry-After"}
_ID = re.compile(r"(?<![\d.])(?:[0-9a-f]{24}|[0-9a-f]{16})")
_FRESH = re.compile(
    r"""\d{4}-\d\d-\d\dT[\d:.]+Z
    | (?<="token":")[^"]+ | (?<="ticket":")[^"]+ | (?<="cursor":")[^"]+ | (?<=grant=)[^"&]+
    | (?<=cursor=)[0-9a-f]+(?=_-?\d+")  # A deck's generation. The position in it stays.
    | (?<=cursor=)[^"&]{24,}""",
    re.VERBOSE,
)


@contextmanager
def branch(redis):
    """Takes back what SQL and Redis did inside."""
    saved = {key: redis.dump(key) for key in redis.keys("*")}
    point = transaction.savepoint_create()
    yield
    transaction.savepoint_rollback(point)
    redis.flushall()
    pipeline = redis.pipeline(transaction=False)
    for key, value in saved.items():
        if value:
            pipeline.restore(key, 0, value)
    pipeline.execute()
