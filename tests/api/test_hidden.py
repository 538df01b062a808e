"""Hidden means no signal: worlds that differ only in a hidden person's place and profile give the same replies."""

import json
import re
from itertools import zip_longest
from random import Random

import pytest

from benchmarks.api.calls import CALLS
from benchmarks.api.scene import invent, sign_in
from cmb.api.middleware import API_PREFIX
from matching.chat.models import Message
from matching.decisions.models import Match
from matching.feed import blend
from matching.people.models import Profile
from tests.api.worlds import CASES, SHOWN_BY_UNDO, Town, anyone_anywhere, branch, nearby_and_suitable, place

pytestmark = pytest.mark.usefixtures("town")

_PUBLIC_ID = re.compile(r"\b[0-9a-f]{24}\b")
_KINDS = {"profile": Profile, "match": Match, "message": Message}


def assert_same_in_both_worlds(town, redis, seed, visit):
    """`visit` yields a name and a response for each request."""
    worlds = []
    for invent_changes in (nearby_and_suitable, anyone_anywhere):
        with branch(redis):
            town.change_the_hidden(invent_changes, Random(seed))
            worlds.append([(name, town.observe(response)) for name, response in visit()])
    assert [name for name, (status, *_) in worlds[0] if status >= 500 or status == 429] == []
    leaks = [f"{one}\n{other}" for one, other in zip_longest(*worlds) if one != other]
    assert not leaks, "\n".join(leaks)


def aimed_at_each(hidden, request):
    """The request with each hidden person's ids in the place of whatever profile, match or message it names."""
    method, url, body, content_type = request
    text = body.decode() if content_type == "application/json" else ""
    kinds = {
        found: kind
        for found in _PUBLIC_ID.findall(url + text)
        for kind, model in _KINDS.items()
        if model.objects.filter(public_id=found).exists()
    }
    for one in hidden:
        theirs = {"profile": one.profile.public_id, "match": one.match, "message": one.message}
        if swaps := {found: theirs[kind] for found, kind in kinds.items() if theirs[kind]}:
            new_url, new_body = (
                _PUBLIC_ID.sub(lambda found, swaps=swaps: swaps.get(found[0], found[0]), part) for part in (url, text)
            )
            yield one.label, (method, new_url, new_body, content_type)


def forget_limits(redis):
    for key in redis.keys("throttle:*"):
        redis.delete(key)


@pytest.mark.thorough
def test_every_operation_in_the_schema(redis, send, operations):
    assert set(operations) - set(CALLS) == set(), "Add the new operation to CALLS."
    town = Town(CASES, Random(0))
    town.share_raffles()
    assert town.partner
    town.hide()
    token, aimed = sign_in(town.member), set()

    def visit():
        for operation in operations:
            with branch(redis):
                call = CALLS[operation](town)
                if "limit" in call.query:
                    call.query["limit"] = 100
                request = call.request(operation)
                response = send(*request, token)
                assert response.status_code < 300, (operation, response.content)
                yield operation, response
                for label, variant in aimed_at_each(town.hidden, request):
                    aimed.add(operation)
                    forget_limits(redis)
                    yield f"{operation} on {label}", send(*variant, token)

    assert_same_in_both_worlds(town, redis, 0, visit)
    assert {"GET profiles/{id}/", "POST decisions/", "POST blocks/", "POST reports/", "GET matches/{id}/"} < aimed


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("way", "past"), [pytest.param(*case, marks=[pytest.mark.slow] if n % 4 else []) for n, case in enumerate(CASES)]
)
def test_a_search_for_one_hidden_person(redis, send, way, past):
    """In a town so empty that one person could change what the feed says, the viewer tries all that might find them."""
    seed = CASES.index((way, past))
    random = Random(seed)
    town = Town([(way, past)], random)
    bystanders = [invent(**place(km)).public_id for km in random.sample([8, 12, 20, 35], random.choice([0, 0, 3]))]
    token, sought = sign_in(town.member), town.hidden[0].profile.public_id

    def ask(method, path, body=None):
        url = path if path.startswith("http") else API_PREFIX + path
        response = send(method, url, b"" if body is None else json.dumps(body), "application/json", token)
        return f"{method} {url.partition('?')[0]}", response

    def read_feed():
        link = "feed/?limit=2"
        while link:
            name, response = ask("GET", link)
            yield name, response
            link = response.json()["next"]

    if random.random() < 0.5:  # The deck was dealt while they were still on show.
        list(read_feed())
    town.hide()
    acts = [
        ("POST", "seen/", {"profiles": [sought, *bystanders]}),
        ("POST", "decisions/", {"profile": sought, "decision": "like"}),
        ("POST", "decisions/", {"profile": sought, "decision": "pass"}),
        ("POST", "decisions/undo/", {}),
        ("POST", "reports/", {"profile": sought, "reason": "spam"}),
        ("DELETE", f"likes/sent/{sought}/"),
        (
            "POST",
            "decisions/look-again/",
            {"decisions": ["seen"] if (way, past) in SHOWN_BY_UNDO else ["seen", "pass"]},
        ),
    ]
    random.shuffle(acts)
    acts.append(("POST", "blocks/", {"profile": sought}))
    searches = [
        {"max_distance_km": km, "seeks": random.choice([["woman"], ["woman", "man", "nonbinary"]])}
        | place(random.choice([0, 0, 0, 20, 300]))
        for km in random.sample([1, 3, 5, 7, 15, 30, 50, 500, 20_000], len(acts))
    ]

    def visit():
        yield from read_feed()
        for search, act in zip(searches, acts, strict=True):
            yield ask("PATCH", "me/", search)
            yield from read_feed()
            yield ask("GET", f"profiles/{sought}/")
            yield ask("GET", "likes/sent/")
            yield ask(*act)
        for path in ("likes/", "matches/", "changes/", "notifications/", "unread/", "blocks/", "account/export/"):
            yield ask("GET", path)

    assert_same_in_both_worlds(town, redis, seed, visit)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("with_model", [False, True])
def test_the_order_of_admirers_among_strangers(redis, send, seed, with_model):
    town = Town([("in likes or matches", "admirer")] * 6, Random(seed))
    for km in range(5, 45, 5):
        invent(**place(km))
    town.hide()
    token = sign_in(town.member)

    def visit():
        if with_model:  # Models choose among those who are near.
            near = Profile.objects.exclude(pk=town.member.pk).filter(latitude__range=(40, place(50)["latitude"]))
            listed = list(near.order_by("pk").values_list("pk", flat=True))
            blend.replace_lists(blend.open_model("model").pk, [(town.member.pk, listed)])
        yield "GET feed/", send("GET", f"{API_PREFIX}feed/", b"", "application/json", token)

    assert_same_in_both_worlds(town, redis, seed, visit)
