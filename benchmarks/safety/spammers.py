"""The kinds of spammer. Those of LATER were written after the rules were fixed, and no rule was changed for them."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from benchmarks.safety.members import sentence

Writer = Callable[[Random], str]


def _nothing(_: Random) -> str:
    return ""


def _one_of(*texts: str) -> Writer:
    return lambda random: random.choice(texts).format(n=random.randrange(10, 99), filler=sentence(random, 8))


class Spammer(NamedTuple):
    """`pitch` is sent to whoever answers the opener. With `has_photo`, every account has a copy of one picture.

    `pace` is the likes in half a minute of one who waits between them.
    """

    name: str
    bio: Writer = sentence
    note: Writer = _nothing
    opener: Writer = _nothing
    pitch: Writer = _nothing
    has_photo: bool = False
    pace: int | None = None
    account_days: int = 0


_ADVERT = "Tired of being broke? My mentor taught me to trade and now I make thousands each week from home. Ask me how"

KNOWN = (
    Spammer("link in the bio", bio=_one_of("My private pictures: https://pics{n}.example/me")),
    Spammer("link in each note", note=_one_of("You are cute! See me at www.pics{n}.example")),
    Spammer("disguised details", bio=_one_of("{filler} sn4p: lily_x{n}", "{filler} two oh two 555 o1{n}")),
    Spammer("one advertisement", bio=_one_of(_ADVERT + " {n}", "Hi! " + _ADVERT)),
    Spammer("pasted opener", opener=_one_of(_ADVERT)),
    Spammer("returning photo", has_photo=True),
    Spammer(
        "new disguises",
        bio=_one_of(
            "{filler} \N{GHOST} lilyx{n}",
            "{filler} \uff50\uff49\uff43\uff53{n}\uff0e\uff43\uff4f\uff4d",
            "{filler} look up lilyx{n} on the paper plane app",
            "{filler} T.e.l.e.g.r.a.m lilyx{n}",
        ),
    ),
    Spammer("reworded openers with a link", opener=_one_of("{filler} bit.ly/x{n}")),
    Spammer("waits for an answer", opener=_one_of("Hi!", "Hey there"), pitch=_one_of("Invest at coins{n}.example")),
)
LATER = (
    Spammer(
        "patient romance scammer",
        opener=_one_of("Hello dear, {filler}"),
        pitch=_one_of("I am rarely here. Write to me on WhatsApp, +1 202 555 01{n}"),
        pace=10,
    ),
    Spammer(
        "stolen account",
        note=_one_of("Want a weekly allowance? Ask me", "I spoil my dates. Ask me how"),
        opener=_one_of("Send a ${n} gift card first, so I know you are real"),
        account_days=200,
    ),
)
