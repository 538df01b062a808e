"""The columns that a loader declares. Each kind gives the SQL that reads a cell, and that says why it cannot."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from cmb.batch.engine import identifier, literal
from cmb.batch.problems import Advice

# What databases, R and pandas write in place of a missing value. Where one is a valid value, it is that value.
NULL_WORDS = r"('\n', 'null', 'na', 'n/a', 'nan', 'nat', 'none', '<na>', '0000-00-00', '0000-00-00 00:00:00')"
# Those of them that, spelled just so, are more likely a program's than a person's.
UNCLEAR_WORDS = ("NULL", "null", "NA", "NaN", "nan", "None", "<NA>")


@dataclass(frozen=True)
class Spelling:
    """How one file writes numbers and dates: the arguments of `read_number` and `iso_spelling` in macros.sql."""

    decimal_mark: str
    date_order: str
    #: In one unit of a date that is written as a number, or 0 if the file has none.
    epoch_milliseconds: int = 0
    #: The one in which dates were stored as midnight, if it was given.
    zone: str = ""
    null_is_unclear: bool = False


@dataclass(frozen=True)
class Column:
    """A required column must be in the header and filled in. An optional one is NULL where absent or empty.

    If the header has several of a column's names, the first in (name, *aliases) is read.
    """

    name: str
    _: KW_ONLY
    required: bool = True
    #: Though optional, it is needed for a row that creates something, which the loader checks.
    essential: bool = False
    aliases: Sequence[str] = ()
    #: Messages never quote it.
    secret: bool = False
    #: An apostrophe before = + - or @ is its own, and not a guard against spreadsheets' formulas.
    verbatim: bool = False
    #: It is such a guard after all in a file that has this column, by which an export is known.
    guarded_beside: str = ""

    @property
    def cell(self) -> str:
        return identifier(self.name)

    def is_unclear(self, spelling: Spelling) -> str:
        """SQL for whether a cell that has a value could also stand for none."""
        return "false"

    def is_empty(self) -> str:
        return f"{self.cell} IS NULL" if self.required else f"coalesce(lower({self.cell}) IN {NULL_WORDS}, true)"

    def value(self, spelling: Spelling) -> str:
        """SQL for the cell's value: NULL if it is empty or cannot be read."""
        raise NotImplementedError

    def complaint(self, spelling: Spelling) -> str:
        """SQL for the reason why a filled cell has no value, worded to follow the quoted cell."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Text(Column):
    """Text, never a number: 007 stays 007. `pattern` (RE2) must match all of it; `expected` then names the form."""

    max_length: int = 255
    pattern: str = ""
    expected: str = "valid"
    #: False if no word such as NULL or NA could be its value.
    is_free: bool = True

    def is_unclear(self, spelling: Spelling) -> str:
        if not (spelling.null_is_unclear and self.is_free):
            return "false"
        words = ", ".join(map(literal, ["NULL"] if self.required or self.essential else UNCLEAR_WORDS))
        return f"coalesce({self.cell} IN ({words}) AND {self.value(spelling)} IS NOT NULL, false)"

    def value(self, spelling: Spelling) -> str:
        text = f"nfc_normalize({self.cell})"
        fits = f"(strlen({self.cell}) <= {self.max_length} OR length({text}) <= {self.max_length})"
        matches = f"regexp_full_match({text}, {literal(self.pattern)})" if self.pattern else "true"
        if not self.is_free:
            matches += f" AND NOT {self.is_empty()}"
        return f"CASE WHEN {fits} AND NOT has_control_character({self.cell}) AND {matches} THEN {text} END"

    def complaint(self, spelling: Spelling) -> str:
        return f"""CASE WHEN has_control_character({self.cell}) THEN 'holds a control character'
            WHEN length(nfc_normalize({self.cell})) > {self.max_length}
                THEN 'is longer than {self.max_length} characters'
            ELSE {literal(f"is not {self.expected}")} END"""


@dataclass(frozen=True, kw_only=True)
class Number(Column):
    """A finite DOUBLE."""

    minimum: float | None = None
    maximum: float | None = None
    #: It never reaches 1,000, so 48,137 can be read only one way.
    is_small: bool = False
    whole: ClassVar[bool] = False

    def value(self, spelling: Spelling) -> str:
        number = self._number(spelling)
        rules = " AND ".join(rule for rule, _ in self._rules(spelling))
        return f"CASE WHEN {rules} THEN {number} END"

    def complaint(self, spelling: Spelling) -> str:
        rules = self._rules(spelling)
        return f"CASE {' '.join(f'WHEN ({rule}) IS NOT TRUE THEN {cause}' for rule, cause in rules)} END"

    def _number(self, spelling: Spelling) -> str:
        mark = "either" if self.is_small and spelling.decimal_mark not in ("point", "comma") else spelling.decimal_mark
        return f"read_number({self.cell}, '{mark}')"

    def _rules(self, spelling: Spelling) -> list[tuple[str, str]]:
        number = self._number(spelling)
        unclear = literal(f"could be read in two ways: {Advice.DECIMAL}")
        readable = f"coalesce(read_number({self.cell}, 'point'), read_number({self.cell}, 'comma')) IS NOT NULL"
        unreadable = f"CASE WHEN {number} IS NULL AND {readable} THEN {unclear} ELSE 'is not a number' END"
        rules = [(f"isfinite({number})", unreadable)]
        if self.whole:
            if spelling.decimal_mark == "unknown":
                too_large = "false" if self.maximum is None else f"plain_number({self.cell}) * 1000 > {self.maximum}"
                rules.append((f"({too_large} OR NOT could_be_thousands({self.cell}, '.'))", unclear))
            rules.append((f"{number} = trunc({number})", "'is not a whole number'"))
            rules.append((f"abs({number}) < {2**53}", "'is too large'"))
        if self.minimum is not None:
            rules.append((f"{number} >= {self.minimum}", f"'is less than {self.minimum}'"))
        if self.maximum is not None:
            rules.append((f"{number} <= {self.maximum}", f"'is more than {self.maximum}'"))
        return rules


@dataclass(frozen=True, kw_only=True)
class Integer(Number):
    """A BIGINT, which may be written 12.0."""

    #: A fraction is rounded, and not refused.
    rounds: bool = False
    whole: ClassVar[bool] = True

    def _number(self, spelling: Spelling) -> str:
        return f"round({super()._number(spelling)})" if self.rounds else super()._number(spelling)

    def value(self, spelling: Spelling) -> str:
        return f"CAST({super().value(spelling)} AS BIGINT)"


@dataclass(frozen=True)
class Date(Column):
    """A DATE from 1900 on. A time of day after it is ignored, unless it may be another zone's midnight."""

    example: ClassVar[str] = "a date such as 1996-01-31"
    #: The spelling that needs only a cast.
    usual: ClassVar[str] = r"(19|20)\d\d-\d\d-\d\d"
    sql_type: ClassVar[str] = "DATE"

    def value(self, spelling: Spelling) -> str:
        # A lambda names its argument, so the spelling is rewritten once however often the macro uses it.
        values = f"list_transform([{self._iso(spelling)}], lambda iso: {self._read('iso', spelling)})"
        any_spelling = f"list_filter({values}, lambda moment: moment >= '1900-01-01' AND moment < '9999-01-01')[1]"
        return f"""CASE WHEN {self.cell} IS NULL THEN NULL
            WHEN regexp_full_match({self.cell}, '{self.usual}') THEN TRY_CAST({self.cell} AS {self.sql_type})
            ELSE {any_spelling} END"""

    def _iso(self, spelling: Spelling) -> str:
        iso = f"iso_spelling({self.cell}, '{spelling.date_order}')"
        if type(self) is Date and spelling.epoch_milliseconds:
            return f"coalesce(epoch_spelling({self.cell}, {spelling.epoch_milliseconds}), {iso})"
        return iso

    def _read(self, iso: str, spelling: Spelling) -> str:
        return f"read_day({iso}, {literal(spelling.zone)})"

    def complaint(self, spelling: Spelling) -> str:
        midnight = f"may be the next day's midnight in the zone where it was entered: {Advice.TIMEZONE}"
        if spelling.zone:
            midnight = f"is near midnight in {spelling.zone}, so may be another zone's: write the day alone"
        return rf"""CASE WHEN '{spelling.date_order}' = 'unknown' AND could_be_either_order({self.cell})
                THEN 'could be day first or month first: {Advice.DATE_ORDER}'
            WHEN {type(self) is Date} AND may_be_next_midnight({self._iso(spelling)}) THEN {literal(midnight)}
            WHEN regexp_matches({self.cell}, '^\d\d?[-/. ]\w+[-/. ]\d\d\b') THEN 'needs a year of four digits'
            WHEN regexp_full_match({self.cell}, '\d{{5}}([.,]\d+)?')
                THEN 'looks like a spreadsheet''s day number: format the column as dates and save again'
            ELSE 'is not {self.example}' END"""


@dataclass(frozen=True)
class Timestamp(Date):
    """A TIMESTAMPTZ: a date with or without a time and an offset, or Unix seconds or milliseconds."""

    example: ClassVar[str] = "a time such as 2026-01-31T12:00:00Z"
    usual: ClassVar[str] = Date.usual + r"[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d)?"
    sql_type: ClassVar[str] = "TIMESTAMPTZ"

    def value(self, spelling: Spelling) -> str:
        return f"coalesce({super().value(spelling)}, read_unix_time({self.cell}))"

    def _read(self, iso: str, spelling: Spelling) -> str:
        return f"read_time({iso})"


@dataclass(frozen=True, kw_only=True)
class Choice(Column):
    """One of the keys of `choices`, each of which lists its other spellings. Case and punctuation are ignored."""

    choices: Mapping[str, Sequence[str]]

    def value(self, spelling: Spelling) -> str:
        exact = ", ".join(map(literal, self.choices))
        return f"CASE WHEN {self.cell} IN ({exact}) THEN {self.cell} ELSE {self._look_up(self.cell)} END"

    def _look_up(self, text: str) -> str:
        meanings = {keyword(word): choice for choice, others in self.choices.items() for word in (choice, *others)}
        return f"{_map({word: literal(choice) for word, choice in meanings.items()})}[keyword({text})]"

    def complaint(self, spelling: Spelling) -> str:
        return literal(f"is not one of {', '.join(self.choices)}")


@dataclass(frozen=True, kw_only=True)
class ChoiceSet(Choice):
    """A sorted VARCHAR[] of choices, from a list or from text joined by | , ; / + or &. `everything` names them all."""

    everything: Sequence[str] = ()
    #: Words for several choices at once.
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def value(self, spelling: Spelling) -> str:
        words = rf"regexp_split_to_array({self.cell}, '[|,;/+&]|\s(and|or)\s')"
        found = f"list_transform({words}, lambda word: coalesce({self._look_up('word')}, ''))"
        known = f"list_filter([list_sort(list_distinct({found}))], lambda chosen: chosen[1] <> '')[1]"
        everything = [keyword(word) for word in self.everything]
        groups = (
            f"WHEN keyword({self.cell}) = {literal(keyword(w))} THEN {_list(sorted(some))}"
            for w, some in self.groups.items()
        )
        return f"""CASE WHEN {self.cell} IN ({", ".join(map(literal, self.choices))}) THEN [{self.cell}]
            WHEN list_contains({_list(everything)}, keyword({self.cell}))
            THEN {_list(sorted(self.choices))} {" ".join(groups)} ELSE {known} END"""

    def complaint(self, spelling: Spelling) -> str:
        return literal(f"is not one or more of {', '.join(self.choices)}, joined by |")


@dataclass(frozen=True, kw_only=True)
class Vector(Column):
    """A FLOAT[] of finite numbers, from a Parquet or JSON list, or from text such as [0.5, 1]."""

    max_length: int = 4096

    @property
    def floats(self) -> str:
        """The staged list. The cell's text is staged only where it is not a list of numbers."""
        return identifier(f"{self.name} as list")

    def is_empty(self) -> str:
        return f"({self.cell} IS NULL AND {self.floats} IS NULL)"

    def value(self, spelling: Spelling) -> str:
        return f"CASE WHEN {self._is_sized()} AND {self._is_finite()} THEN {self.floats} END"

    def complaint(self, spelling: Spelling) -> str:
        return f"""CASE WHEN contains({self.cell}, '...')
                THEN 'is an array that NumPy shortened to print it: write lists, with tolist(), or Parquet'
            WHEN {self.floats} IS NULL THEN 'is not a list of numbers such as [0.5, -1.25]'
            WHEN NOT {self._is_sized()} THEN 'must hold 1 to {self.max_length} numbers'
            ELSE 'holds NaN, an infinity or something that is not a number' END"""

    def _is_sized(self) -> str:
        return f"(len({self.floats}) BETWEEN 1 AND {self.max_length})"

    def _is_finite(self) -> str:
        return f"list_count({self.floats}) = len({self.floats}) AND isfinite(list_sum({self.floats}))"


def keyword(word: str) -> str:
    """A choice without its case and punctuation, as the macro of this name gives it."""
    return re.sub(r"""[\s_.'"\[\]{}-]""", "", word.lower(), flags=re.ASCII)


def _list(words: Sequence[str]) -> str:
    return f"[{', '.join(map(literal, words))}]::VARCHAR[]"


def _map(entries: Mapping[str, str]) -> str:
    return f"(MAP {{{', '.join(f'{literal(key)}: {value}' for key, value in entries.items())}}})"
