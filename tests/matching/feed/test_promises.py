"""Random histories, with every drained feed compared to a plain model that shares no code with the product."""

import math
import random
from datetime import UTC, datetime, timedelta

import pytest

from cmb.durability import repair
from matching.feed import blend, supply
from matching.feed.deck import Deck
from matching.feed.jobs import deal_ahead
from matching.feed.models import Recommender
from matching.feed.retirement import retire
from matching.people import indexing
from matching.people.models import Profile, Token
from matching.people.services import update_profile
from tests.attributes import FILE, define
from tests.people import ids, person

GENDERS = ["woman", "man", "nonbinary"]
CENTRES = [(40.7, -74.0), (0.0, 180.0), (78.2, 15.6), (89.9, 0.0)]


def kilometres(one, other):
    (a, b), (c, d) = ([math.radians(me[name]) for name in ("latitude", "longitude")] for me in (one, other))
    return (
        2
        * 6371.0088
        * math.asin(math.sqrt(math.sin((c - a) / 2) ** 2 + math.cos(a) * math.cos(c) * math.sin((d - b) / 2) ** 2))
    )


def meets(wish, answer):
    if answer is None:
        return wish["unanswered"]
    if isinstance(answer, int):
        return wish.get("min", answer) <= answer <= wish.get("max", answer)
    return bool(set(wish["any_of"]) & set(answer if isinstance(answer, list) else [answer]))


def accepts(one, other, km):
    age = datetime.now(UTC).year - int(other["birth_date"][:4])  # Everyone was born on 1 January.
    wishes = one["dealbreakers"].items()
    shown = {key: answer for key, answer in other["attributes"].items() if key not in other["hidden_attributes"]}
    if not all(meets(wish, shown.get(key)) for key, wish in wishes):
        return False
    return other["gender"] in one["seeks"] and one["min_age"] <= age <= one["max_age"] and km <= one["max_distance_km"]


class World:
    def __init__(self, seed, redis):
        self.random, self.redis, self.centre = random.Random(seed), redis, CENTRES[seed % len(CENTRES)]
        self.people, self.state, self.seen, self.blocks, self.last_pass = [], {}, set(), set(), {}
        self.snapshot, self.km_at_like, self.dormant, self.undone = {}, {}, set(), set()
        self.likes, self.withdrawn, self.hides = set(), set(), set()
        for _ in range(30):
            self.join()

    def place(self):
        latitude = min(90, self.centre[0] + self.random.uniform(-0.15, 0.15))
        spread = min(180, 0.15 / max(math.cos(math.radians(latitude)), 1e-6))
        return {
            "latitude": latitude,
            "longitude": (self.centre[1] + self.random.uniform(-spread, spread) + 180) % 360 - 180,
        }

    def preferences(self):
        choose = self.random.choice
        seeks = self.random.sample(GENDERS, choose([1, 2, 3, 3, 3]))
        return {
            "seeks": seeks,
            "min_age": choose([18, 18, 28]),
            "max_age": choose([32, 60, 60]),
            "max_distance_km": choose([12, 25, 3000]),
        }

    def join(self, *_):
        gender, age, email = self.random.choice(GENDERS), self.random.randint(26, 34), f"{len(self.state)}@example.com"
        one = person(gender, age=age, email=email, **self.place(), **self.preferences())
        self.people.append(one)
        self.state[one.id] = one.get("me/")

    def move(self, one, _):
        self.state[one.id] = one.change(**self.place())

    def prefer(self, one, _):
        self.state[one.id] = one.change(**self.preferences())

    def answer(self, one, _):
        some = lambda items, most: self.random.sample(list(items), self.random.randint(0, most))  # noqa: E731
        answers = {"faith": self.random.choice(["none", "other"]), "height": self.random.randint(169, 172)}
        answers["tongues"] = some(["en", "pt", "c++"], 2)
        wishes = {
            "faith": {"any_of": ["none"]},
            "height": {"min": 170, "max": 171},
            "tongues": {"any_of": ["en", "pt"]},
        }
        self.state[one.id] = one.change(
            attributes=answers,
            hidden_attributes=some(answers, 1),
            dealbreakers={key: wishes[key] | {"unanswered": self.random.random() < 0.7} for key in some(wishes, 2)},
        )

    def redefine(self, *_):
        """Which changes the layout of everyone's packed answers."""
        self.file = self.file.replace('"buddhist"', f'"buddhist", "a{len(self.file)}"')
        define(self.file)

    def pause(self, one, _):
        self.state[one.id] = one.change(paused=self.random.random() < 0.4)

    def hold_or_release(self, one, _):
        self.state[one.id] = one.change(bio=self.random.choice(["See pics.com", "Hello"]))

    def ban(self, _, other):
        if other not in self.people[:4]:
            update_profile(other.pk, status="banned")
            self.people.remove(other)

    def block(self, one, other):
        if one.post("blocks/", {"profile": other.id}).status_code == 201:
            self.blocks.add((one.id, other.id))

    def see(self, one, other):
        one.see([other.id])
        self.seen.add((one.id, other.id))

    def decide(self, one, other):
        decision = self.random.choice(["like", "pass"])
        if one.decide(other, decision).status_code == 200:
            self.seen.add((one.id, other.id))
            if decision == "like":
                self.likes.add((one.id, other.id))
                self.km_at_like.setdefault((one.id, other.id), self.km(other, one))
            if (
                decision == "pass"
                and self.random.random() < 0.5
                and one.post("decisions/undo/", {"profile": other.id}).status_code == 200
            ):
                self.seen.remove((one.id, other.id))
                self.undone.add((one.id, other.id))

    def go_incognito(self, one, _):
        self.state[one.id] = one.change(incognito=self.random.random() < 0.7)

    def hide(self, one, other):
        """From one member, from the viewers, or from whoever joins next."""
        viewers = [self.state[viewer.id]["email"] for viewer in self.people[:4]]
        emails = self.random.choice([[self.state[other.id]["email"]], viewers, [f"{len(self.state)}@example.com"]])
        assert one.post("hidden-from/", {"contacts": emails}).status_code == 200
        self.hides |= {(one.id, email) for email in emails}

    def stop_hiding(self, one, _):
        one.request("delete", "hidden-from/")
        self.hides = {entry for entry in self.hides if entry[0] != one.id}

    def like_viewers(self, one, _):
        for viewer in self.people[:4]:
            if viewer is not one and one.decide(viewer, "like").status_code == 200:
                self.seen.add((one.id, viewer.id))
                self.likes.add((one.id, viewer.id))
                self.km_at_like.setdefault((one.id, viewer.id), self.km(viewer, one))

    def withdraw(self, one, _):
        for pair in sorted(pair for pair in self.likes if pair[0] == one.id):
            one.request("delete", f"likes/sent/{pair[1]}/")
            if pair[::-1] not in self.likes:
                self.likes.remove(pair)
                self.withdrawn.add(pair)
                del self.km_at_like[pair]

    def look_again(self, one, _):
        assert one.post("decisions/look-again/", {}).status_code == 204
        self.seen = {pair for pair in self.seen if pair[0] != one.id} | self.likes | self.withdrawn

    def go_away(self, _, other):
        if other not in self.people[:4]:
            long_ago = datetime.now(UTC) - timedelta(days=91)
            Profile.objects.filter(pk=other.pk).update(last_active=long_ago)
            Token.objects.filter(profile=other.pk).update(last_used=long_ago)
            self.dormant.add(other.id)
            if self.random.random() < 0.5:  # Else the worker is behind.
                indexing.reindex(self.redis, [other.pk])

    def step(self, steps, one=None, other=None):
        one = one or self.random.choice(self.people[: self.random.choice([4, None])])
        other = other or self.random.choice([other for other in self.people if other is not one])
        if one.id in self.dormant:
            one.get("me/")
            self.dormant.remove(one.id)
        self.random.choice(steps)(one, other)

    def km(self, viewer, other):
        live = kilometres(self.state[viewer.id], self.state[other.id])
        return self.km_at_like.get((other.id, viewer.id), live)

    def recommend(self, one, _):
        listed = [other.pk for other in self.random.sample(self.people, 15)]
        blend.replace_lists(blend.open_model(self.random.choice("ab")).pk, [(one.pk, listed)])

    def take_snapshot(self, *_):
        self.snapshot = {key: self.redis.dump(key) for key in self.redis.scan_iter()}

    def lose_redis(self, *_):
        self.redis.flushall()
        for key, value in self.snapshot.items() if self.random.random() < 0.6 else ():
            self.redis.restore(key, 0, value)

    def expected(self, viewer):
        me = self.state[viewer.id]
        return {
            other.id
            for other in self.people
            if other is not viewer
            and not (me["paused"] or self.state[other.id]["paused"])
            and "See pics.com" not in (me["bio"], self.state[other.id]["bio"])
            and other.id not in self.dormant
            and (not self.state[other.id]["incognito"] or (other.id, viewer.id) in self.likes)
            and (other.id, me["email"]) not in self.hides
            and (viewer.id, other.id) not in self.seen
            and not {(viewer.id, other.id), (other.id, viewer.id)} & self.blocks
            and accepts(me, self.state[other.id], self.km(viewer, other))
            and accepts(self.state[other.id], me, self.km(viewer, other))
        }

    def drain(self, viewer):
        expected, shown, link = self.expected(viewer), [], f"feed/?limit={self.random.randint(1, 7)}"
        while link:
            response = viewer.request("get", link)
            if response.status_code == 503:
                assert repair.rebuild_indexes(), "Only a Redis that needs a rebuild excuses a 503."
                return self.drain(viewer)
            page = ids(response.json())
            assert set(page) <= expected
            shown += page
            if page and self.random.random() < 0.1:
                viewer.see(page[:1])
                self.seen.add((viewer.id, page[0]))
            link = response.json()["next"]
        assert sorted(shown) == sorted(expected)
        return len(shown)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(8))
def test_drained_feed_equals_brute_force(town, redis, monkeypatch, seed):
    monkeypatch.setattr(supply, "DEAL", 5)
    world = World(seed, redis)
    steps = [world.join, world.move, world.prefer, world.pause, world.ban, world.block, world.see, world.decide]
    steps += [world.move, world.decide, world.go_away, world.recommend, world.take_snapshot, world.lose_redis]
    if seed >= 4:
        steps += [
            world.go_incognito,
            world.hide,
            world.stop_hiding,
            world.withdraw,
            world.look_again,
            world.like_viewers,
        ]
        for one in world.people[4:22]:
            for _ in range(2):
                world.step(
                    [world.like_viewers, world.like_viewers, world.go_incognito, world.hide, world.withdraw], one
                )
    if seed % 4 == 1:
        steps.append(world.hold_or_release)
    if seed % 3:
        world.file = FILE
        define()
        for one in world.people[::2]:
            world.answer(one, None)
        steps += [world.answer] * 3 + [world.redefine]
    shown = 0
    for _ in range(30):
        for _ in range(3):
            world.step(steps)
        shown += world.drain(world.random.choice(world.people[:4]))
    assert shown > 20


class Interleaving:
    """Runs other people's requests, and the viewer's own, between the steps of each of the viewer's reads."""

    def __init__(self, world, monkeypatch):
        self.world, self.random, self.viewer = world, world.random, world.people[0]
        self.reading, self.moments, self.budget = False, [], 0
        for name in ("read", "contents", "start", "append", "withdraw"):
            monkeypatch.setattr(Deck, name, self.interrupted(getattr(Deck, name)))

    def interrupted(self, method):
        def call(*args, **kwargs):
            self.interrupt()
            result = method(*args, **kwargs)
            self.interrupt()
            return result

        return call

    def interrupt(self):
        if self.reading and self.budget and self.random.random() < 0.35:
            self.reading, self.budget = False, self.budget - 1
            self.disturb()
            self.reading = True

    def disturb(self):
        world, viewer, other = self.world, self.viewer, self.random.choice(self.world.people[1:])
        chance = self.random.random()
        if chance < 0.4:
            viewer.change(bio=f"{chance:.0%} sure")  # A long run of digits would be held as a phone number.
        elif chance < 0.5:
            self.step_out(other)
        elif chance < 0.75:
            theirs = [world.pause, world.decide, world.decide, world.move, world.go_incognito, world.withdraw]
            world.step(theirs, other, viewer)
        else:
            own = [self.glance, self.work, self.retire, world.recommend, world.see, world.decide, world.go_away]
            world.step(own, viewer, other)
        self.moments.append(world.expected(viewer))

    def step_out(self, other):
        """They pause for just as long as the viewer takes to read without a cursor."""
        for paused in (True, False):
            self.world.step([lambda one, _, paused=paused: self.set_paused(one, paused)], other)
            self.moments.append(self.world.expected(self.viewer))
            if paused:
                self.glance(self.viewer, other)

    def set_paused(self, one, paused):
        self.world.state[one.id] = one.change(paused=paused)

    def glance(self, viewer, _):
        viewer.feed(self.random.randint(1, 30))

    def work(self, viewer, _):
        deal_ahead(str(viewer.pk))

    def retire(self, *_):
        for model in Recommender.objects.filter(name=self.random.choice("ab"), retired=False):
            retire(model)

    def walk(self):
        """Follow `next` to the end, and say whether the deck lasted that long."""
        limit, shown = self.random.choice([2, 5, 9, 30]), []
        link, throughout = f"feed/?limit={limit}", self.world.expected(self.viewer)
        self.world.undone.clear()
        Deck(self.world.redis, self.viewer.pk).discard()
        while link:
            self.moments, self.reading, self.budget = [self.world.expected(self.viewer)], True, 2
            response = self.viewer.request("get", link)
            self.reading = False
            if response.status_code == 410:
                return False
            page, link = ids(response.json()), response.json()["next"]
            assert set(page) <= set.union(*self.moments)
            assert len(page) == limit or not link
            shown += page
            self.disturb()
            throughout = throughout.intersection(*self.moments)
        undone = {other for viewer, other in self.world.undone if viewer == self.viewer.id}
        once = [one for one in shown if one not in undone]
        assert len(once) == len(set(once))
        assert throughout - undone <= set(shown)  # An undone pass goes on top, which is behind the cursor.
        return True


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(6))
def test_promises_hold_between_interleaved_requests(town, redis, monkeypatch, seed):
    monkeypatch.setattr(supply, "DEAL", [5, 96][seed % 2])
    world = World(seed, redis)
    for one in world.people:
        world.state[one.id] = one.change(seeks=GENDERS, min_age=18, max_age=60, max_distance_km=3000)
    interleaving = Interleaving(world, monkeypatch)
    assert sum(interleaving.walk() for _ in range(10)) >= 2
