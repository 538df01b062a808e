"""The forms of the dealbreaker rule against brute force, up to the limits on attributes and options."""

import random

import pytest

from matching.people.attributes import definitions
from matching.people.attributes.packing import layout_in
from matching.people.geo import GeoIndex
from matching.people.indexing import active_records, active_traits
from matching.people.preferences import CONDITIONS
from tests.attributes import define
from tests.matching.feed.test_promises import meets
from tests.matching.people.test_conditions import by_compiled_loop, by_numpy, by_sql
from tests.people import person

SHAPES = {
    "small": [("choice", 2), ("choices", 3), ("choice", 1), ("number", (-3, 3)), ("number", (0, 254))],
    "full words": [("choices", 63), ("choice", 31), ("choices", 31), ("number", (-1_000_000, 1_000_000))],
    "64 attributes": [("choice", 17), ("choices", 17)] * 30 + [("choice", 4), *[("number", (1, 255))] * 3],
    "1,024 options": [("choices", 700), ("choice", 324)],
}


def declare(shape):
    tables = []
    for n, (kind, size) in enumerate(shape):
        terms = (
            "min = {}\nmax = {}".format(*size) if kind == "number" else f"options = {[f'o{n}' for n in range(size)]}"
        )
        tables.append(f'[a{n}]\nkind = "{kind}"\n{terms}')
    define("\n".join(tables))
    return list(definitions.current().attributes.values())


def invent(chance, attributes):
    answers, wishes = {}, {}
    for one in attributes:
        options = list(one.options)
        if one.kind == "number":
            answer, *bounds = chance.choices([one.min, one.min + 1, one.max - 1, one.max], k=3)
            wish = dict(chance.sample(list(zip(("min", "max"), sorted(bounds), strict=True)), chance.randint(1, 2)))
        else:
            answer = chance.choice(options) if one.kind == "choice" else chance.sample(options, 2)
            wish = {"any_of": chance.sample(options, chance.randint(1, len(options)))}
        if chance.random() < 0.7:
            answers[one.key] = answer
        if chance.random() < 1.2 / len(attributes):
            wishes[one.key] = wish | {"unanswered": chance.random() < 0.5}
    return answers, wishes


@pytest.mark.thorough
@pytest.mark.parametrize("shape", SHAPES)
def test_every_form_agrees_with_brute_force(town, shape):
    chance, attributes = random.Random(1), declare(SHAPES[shape])
    invented = [({}, {}), *(invent(chance, attributes) for _ in range(40))]
    people = {person(attributes=own, dealbreakers=wishes).pk: (own, wishes) for own, wishes in invented}

    def accepts(one, other):
        return all(meets(wish, people[other][0].get(key)) for key, wish in people[one][1].items())

    expected = {(a, b) for a in people for b in people if a != b and accepts(a, b) and accepts(b, a)}
    assert 50 < len(expected) < 1200
    assert by_sql(CONDITIONS) == expected
    traits = active_traits(list(people))
    narrowed = by_numpy(traits, CONDITIONS)
    assert narrowed == by_compiled_loop(traits, CONDITIONS)
    assert narrowed >= expected if shape == "1,024 options" else narrowed == expected


def test_attributes_stay_beside_their_people_as_they_move(town, redis):
    chance, attributes = random.Random(2), declare(SHAPES["small"])
    people = [person() for _ in range(8)]
    for _ in range(25):
        answers, wishes = invent(chance, attributes)
        chance.choice(people).change(attributes=answers, dealbreakers=wishes, paused=chance.random() < 0.2)
    due = active_records([one.pk for one in people])
    batches = GeoIndex(redis).outward(int(due["cell"][0]), 50, layout=layout_in(due))
    assert sorted(one for found, _ in batches for one in found.tolist()) == due.tolist()


def test_a_service_without_attributes_stores_none(town, redis):
    person()
    assert redis.keys("geo*:shelf:*")
    assert not redis.keys("geo*:attrs:*")
