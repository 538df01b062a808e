"""Shown answers and dealbreakers in the forms that searches read. They depend on the definitions, through a `Layout`.

For SQL, which is exact:

    packed_answers        each attribute at a fixed place: a character per chosen option, or a number's digits
    packed_dealbreakers   clauses joined by commas: place (4), width (4), `!` if an answer is required, and then
                          a space and the refused options' characters, or `#` and the lowest and highest numbers
    packed_options        the chosen options' numbers, joined by spaces, for the index that `feed.rare_wishes` reads

For Redis, NumPy and the nightly run, `packed_record` holds the layout's tag and a record in hex. In the record each
attribute has a run of bits within a word: one for "unanswered" and one per option. `lacks` is clear where a person's
answers are, and `refuses` is set for what they will not have. A number also has its value and bounds.

A record may let through someone whom SQL turns down, and never the reverse: one of zeros suits everybody, and past
63 options of one attribute, options share bits.
"""

import string
import struct
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matching.people.attributes.definitions import Definition, Definitions

COLUMNS = ("packed_answers", "packed_dealbreakers", "packed_record", "packed_options")
WORD_BITS = 64
UNANSWERED, ANSWERED = 1, 2

_DIGITS, _ZERO = 7, 1_000_000  # Numbers lie within a million of zero.
_PLAIN = string.digits + string.ascii_letters


class Word(NamedTuple):
    """The names of two fields of a record, and which bits of them are the last of a run and which are the rest."""

    lacks: str
    refuses: str
    tops: int
    rest: int


class Number(NamedTuple):
    """The names of three fields. `value` counts from 1, with 0 for no answer. `high` is stored inverted."""

    value: str
    low: str
    high: str


class Demand(NamedTuple):
    """Met by a record with one of these `bits` clear in its field `lacks`, and by `packed_options` with a code."""

    lacks: str
    bits: int
    codes: list[str]


@dataclass
class _Place:
    definition: Definition
    start: int
    width: int
    run: int
    letters: dict[str, str] = field(default_factory=dict)
    bits: dict[str, int] = field(default_factory=dict)
    codes: dict[str, str] = field(default_factory=dict)
    word: int = 0
    shift: int = 0


class Layout:
    def __init__(self, definitions: Iterable[Definition]) -> None:
        self.places = _places(definitions)
        # Labels and order play no part, so that changing them repacks nobody.
        shape = [
            (key, one.width, one.definition.min, one.definition.max, *one.bits) for key, one in self.places.items()
        ]
        self.tag = f"{zlib.crc32(repr(shape).encode()):08x}" if shape else ""
        self.words = [self._word(n, runs) for n, runs in enumerate(_into_words(self.places.values()))]
        self.numbers: dict[str, Number] = {}
        fields = [(name, np.min_scalar_type(word.tops)) for word in self.words for name in word[:2]]
        for key, place in self.places.items():
            if not place.bits:
                self.numbers[key] = Number(*(f"{part} {key}" for part in Number._fields))
                fields += [(name, np.min_scalar_type(_span(place.definition) + 1)) for name in self.numbers[key]]
        self.dtype = np.dtype([(name, f"<u{kind.itemsize}") for name, kind in fields])
        self._struct = struct.Struct("<" + "".join("BHIQ"[kind.itemsize.bit_length() - 1] for _, kind in fields))
        self._tops = {key: np.iinfo(self.dtype[number.high]).max for key, number in self.numbers.items()}
        self._blank = self._record({}, {})

    def _word(self, number: int, runs: list[_Place]) -> Word:
        tops = sum(1 << (one.shift + one.run - 1) for one in runs)
        # The tag is in a name so that no two layouts have the same dtype.
        return Word(f"lacks {number} {self.tag}", f"refuses {number}", tops, (1 << tops.bit_length()) - 1 - tops)

    def pack(self, shown: Mapping[str, Any], dealbreakers: Mapping[str, Any]) -> dict[str, str]:
        """The COLUMNS of someone with these shown answers, and these dealbreakers in force."""
        answers = "".join(_answer(place, shown.get(key)) for key, place in self.places.items()).rstrip()
        clauses = ",".join(
            _clause(place, dealbreakers[key]) for key, place in self.places.items() if key in dealbreakers
        )
        record = self.tag + self._record(shown, dealbreakers).hex() if answers or clauses else ""
        options = [one.codes[key] for name, one in self.places.items() if one.codes for key in _chosen(shown.get(name))]
        return dict(zip(COLUMNS, (answers, clauses, record, " ".join(options)), strict=True))

    def demands(self, seeker: np.void) -> list[Demand]:
        """Their dealbreakers on options that do not let the unanswered through."""
        found = []
        for place in self.places.values():
            word = self.words[place.word]
            if place.bits and (refused := int(seeker[word.refuses]) >> place.shift) & UNANSWERED:
                wanted = [key for key, bit in place.bits.items() if not bit & refused]
                found.append(Demand(word.lacks, _bits(place, wanted) << place.shift, [place.codes[k] for k in wanted]))
        return found

    def key_of(self, clause: str) -> str | None:
        return next((key for key, place in self.places.items() if place.start == int(clause[:4])), None)

    def joined(self, people: NDArray[np.void], records: bytes) -> NDArray[np.void]:
        """People with their records, given end to end, as further fields."""
        if not self.tag:
            return people
        whole = np.empty(len(people), [("own", f"V{people.itemsize}"), ("more", f"V{self.dtype.itemsize}")])
        whole["own"], whole["more"] = people.view(whole.dtype["own"]), np.frombuffer(records, whole.dtype["more"])
        return whole.view(_widened(people.dtype, self))

    def read(self, stored: Iterable[str]) -> bytes:
        """The records in some values of `packed_record`. One from another layout suits everybody."""
        blank, unknown, tag = self._blank.hex(), bytes(self.dtype.itemsize).hex(), self.tag
        return bytes.fromhex("".join((one[8:] if one[:8] == tag else unknown) if one else blank for one in stored))

    def _record(self, shown: Mapping[str, Any], dealbreakers: Mapping[str, Any]) -> bytes:
        words, numbers = [0] * (2 * len(self.words)), list[int]()
        for key, place in self.places.items():
            answer, wish, whole = shown.get(key), dealbreakers.get(key), (1 << place.run) - 1
            if place.bits:
                has = _bits(place, _chosen(answer)) or UNANSWERED
                wants = _bits(place, wish["any_of"]) if wish else whole
            else:
                has, wants = UNANSWERED if answer is None else ANSWERED, ANSWERED
                below, span = (place.definition.min or 0) - 1, _span(place.definition)
                low, high = (min(max(bound - below, 0), span + 1) for bound in _bounds(wish or {}))
                numbers += 0 if answer is None else answer - below, low, self._tops[key] - high
            if not wish or wish["unanswered"]:
                wants |= UNANSWERED
            words[2 * place.word] |= (whole ^ has) << place.shift
            words[2 * place.word + 1] |= (whole ^ wants) << place.shift
        return self._struct.pack(*words, *numbers)


def layout_of(definitions: Definitions) -> Layout:
    if definitions.version not in _by_version:
        _by_version[definitions.version] = Layout(definitions.attributes.values())
    return _by_version[definitions.version]


def layout_in(people: Any) -> Layout:
    """That of records from `Layout.joined`."""
    return _by_dtype.get(people.dtype, NO_LAYOUT)


def broken_clauses_sql(clauses: str, answers: str) -> str:
    """A query for those of one person's `packed_dealbreakers` that another's `packed_answers` do not meet."""

    def number(start: int, digits: int) -> str:
        return f"CAST(substr(value, {start}, {digits}) AS integer)"

    answer = f"substr({answers}, {number(1, 4)}, {number(5, 4)})"
    return f"""SELECT value FROM SPLIT({clauses}) WHERE CASE
        WHEN rtrim({answer}) = '' THEN substr(value, 9, 1) = '!'
        WHEN substr(value, 10, 1) = ' ' THEN ltrim({answer}, substr(value, 10)) = ''
        ELSE {answer} NOT BETWEEN substr(value, 11, {_DIGITS}) AND substr(value, {11 + _DIGITS}) END"""


@cache
def _widened(dtype: np.dtype[np.void], layout: Layout) -> np.dtype[np.void]:
    widened = np.dtype([*dtype.descr, *layout.dtype.descr])
    _by_dtype[widened] = layout
    return widened


def _places(definitions: Iterable[Definition]) -> dict[str, _Place]:
    places, start = {}, 1
    for one in sorted(definitions, key=lambda one: one.key):
        if one.kind == "text":
            continue
        keys = sorted(one.options) if one.kind != "number" else []
        width = {"number": _DIGITS, "choice": 1}.get(one.kind, len(keys))
        place = places[one.key] = _Place(one, start, width, run=min(WORD_BITS, 1 + (len(keys) or 1)))
        place.letters = {key: _PLAIN[n] if n < len(_PLAIN) else chr(0x100 + n) for n, key in enumerate(keys)}
        place.bits = {key: 2 << n % (WORD_BITS - 1) for n, key in enumerate(keys)}
        place.codes = {key: str(one.options[key].bit) for key in keys}
        start += width
    return places


def _into_words(places: Iterable[_Place]) -> list[list[_Place]]:
    """Put each run, longest first, into the first word with room for it."""
    words: list[list[_Place]] = []
    for place in sorted(places, key=lambda one: -one.run):
        used = [*(sum(one.run for one in word) for word in words), 0]
        place.word, place.shift = next((n, bits) for n, bits in enumerate(used) if bits + place.run <= WORD_BITS)
        if place.word == len(words):
            words.append([])
        words[place.word].append(place)
    return words


def _span(number: Definition) -> int:
    return (number.max or 0) - (number.min or 0) + 1


def _bounds(wish: Mapping[str, Any]) -> tuple[int, int]:
    return wish.get("min", -_ZERO), wish.get("max", _ZERO)


def _chosen(answer: Any) -> list[str]:
    return [answer] if isinstance(answer, str) else answer or []


def _bits(place: _Place, options: Iterable[str]) -> int:
    return sum({place.bits[one] for one in options})


def _digits(number: int) -> str:
    return f"{number + _ZERO:0{_DIGITS}}"


def _answer(place: _Place, answer: Any) -> str:
    if isinstance(answer, int):
        return _digits(answer)
    return "".join([place.letters[one] for one in _chosen(answer)]).ljust(place.width)


def _clause(place: _Place, wish: Mapping[str, Any]) -> str:
    head = f"{place.start:04}{place.width:04}{'?' if wish['unanswered'] else '!'}"
    if not place.letters:
        return f"{head}#{''.join(map(_digits, _bounds(wish)))}"
    wanted = set(wish["any_of"])
    return f"{head} {''.join(letter for key, letter in place.letters.items() if key not in wanted)}"


NO_LAYOUT = Layout(())
# Definitions change a few times in a process's life, so neither needs a bound.
_by_version: dict[str | None, Layout] = {None: NO_LAYOUT}
_by_dtype: dict[np.dtype[Any], Layout] = {}
