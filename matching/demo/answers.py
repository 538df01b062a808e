"""Invented answers and dealbreakers, for the starter file's attributes."""

import msgspec
import numpy as np

from matching.people.attributes import answers, dealbreakers, declarations, definitions, loading
from matching.people.attributes.definitions import Definitions, Kind
from matching.people.models import Profile

_PRONOUNS = {1: "she/her", 2: "he/him", 4: "they/them"}
_CHOOSY = 0.25
_MEAN_HEIGHT = {1: 164, 2: 176, 4: 170}


def invent_answers(random: np.random.Generator, people: list[Profile], *, logins: int) -> None:
    """Before the people are saved. A team that has loaded its own file keeps it, and its choices are answered."""
    if not definitions.current().with_retired:
        loading.load(declarations.read(declarations.STARTER.read_bytes()))
    defined = definitions.held()
    for number, person in enumerate(people):
        hidden = [key for key, one in defined.attributes.items() if one.sensitive and random.random() < 0.5]
        answers.apply(person, defined, {"attributes": _invent(random, person, defined), "hidden_attributes": hidden})
        if number >= logins and random.random() < _CHOOSY:  # The logins start with everyone in view.
            person.dealbreakers_json = msgspec.json.encode(_invent_dealbreaker(random, defined)).decode()
        dealbreakers.apply(person, defined, {})


def _invent_dealbreaker(random: np.random.Generator, defined: Definitions) -> dealbreakers.Dealbreakers:
    """A mild one, against a single option."""
    fitting = [one for one in defined.attributes.values() if one.kind == Kind.CHOICE and len(one.options) > 2]
    if not fitting:
        return {}
    one = fitting[random.integers(len(fitting))]
    wanted = random.permutation(list(one.options))[1:].tolist()
    return dealbreakers.clean({one.key: {"any_of": wanted}}, defined)


def _invent(random: np.random.Generator, person: Profile, defined: Definitions) -> answers.Answers:
    given: answers.Answers = {}
    for key, one in defined.attributes.items():
        if random.random() < 0.2:
            continue
        offered = [option.key for option in one.options.values() if not option.retired]
        if one.kind == Kind.CHOICE:
            given[key] = offered[random.integers(len(offered))]
        elif one.kind == Kind.CHOICES:
            given[key] = random.choice(offered, min(one.max or 3, 3)).tolist()
        elif (key, one.kind) == ("height", Kind.NUMBER):
            given[key] = int(np.clip(random.normal(_MEAN_HEIGHT[person.gender], 7), one.min, one.max))
        elif (key, one.kind) == ("pronouns", Kind.TEXT):
            given[key] = _PRONOUNS[person.gender][: one.max]
    return given
