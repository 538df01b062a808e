"""The columns that the app's own attributes add to a profiles file, for loading and exporting."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from django.core.exceptions import ValidationError

from cmb.batch.batch import Batch
from cmb.batch.columns import Choice, ChoiceSet, Column, Integer, Spelling, Text, keyword
from cmb.batch.engine import identifier, literal
from cmb.batch.problems import BadFile
from cmb.sql import Statement
from matching.people.attributes import answers, dealbreakers, definitions, packing
from matching.people.attributes.definitions import Definition, Definitions, Kind

HIDDEN, DEALBREAKERS = "hidden_attributes", "dealbreakers"
# An empty cell leaves sensitive answers hidden, so showing them all takes a word.
NOTHING = "nothing"
LONGEST_DEALBREAKERS = 65_536
# The columns of Profile that a file decides.
STORED = ("attributes_json", "visibility_json", "dealbreakers_json")

_stored = Statement(f"SELECT id, {', '.join(STORED)} FROM people_profile WHERE id IN INTEGERS(:ids)")


@dataclass(frozen=True, kw_only=True)
class Options(ChoiceSet):
    """An option may itself hold a comma or an "and", so the cell is first split at | alone. A list may be empty."""

    def value(self, spelling: Spelling) -> str:
        found = f"list_transform(string_split({self.cell}, '|'), lambda word: coalesce({self._look_up('word')}, ''))"
        known = f"list_filter([list_sort(list_distinct({found}))], lambda chosen: chosen[1] <> '')[1]"
        return f"CASE WHEN {self.cell} = '[]' THEN []::VARCHAR[] ELSE coalesce({known}, {super().value(spelling)}) END"


def columns(defined: Definitions) -> list[Column]:
    if not defined.attributes:
        return []
    return [
        *map(_column, defined.attributes.values()),
        Options(HIDDEN, required=False, choices=dict.fromkeys([*defined.attributes, NOTHING], ())),
        Text(DEALBREAKERS, required=False, max_length=LONGEST_DEALBREAKERS, is_free=False),
    ]


def _name(key: str) -> str:
    """In the scratch database, where a bare key could clash with any query's own names."""
    return f"attributes.{key}"


def _column(one: Definition) -> Column:
    common: dict[str, Any] = {"name": _name(one.key), "aliases": [one.key], "required": False}
    if one.kind == Kind.NUMBER:
        return Integer(**common, minimum=one.min, maximum=one.max)
    if one.kind == Kind.TEXT:
        return Text(**common, max_length=one.max or 0)
    # A label serves for its key, unless it could be taken for another option.
    meanings: dict[str, set[str]] = {"": {""}}
    for key, option in one.options.items():
        for word in (key, option.label):
            meanings.setdefault(keyword(word), set()).add(key)
    choices = {key: [o.label] if meanings[keyword(o.label)] == {key} else [] for key, o in one.options.items()}
    return (Choice if one.kind == Kind.CHOICE else Options)(**common, choices=choices)


def validate(batch: Batch, defined: Definitions) -> None:
    for key, one in defined.attributes.items():
        if one.kind == Kind.CHOICES and one.max and _name(key) in batch.headers:
            batch.reject(f"len({identifier(_name(key))}) > {one.max}", _name(key), f"is more than {one.max} choices")
    if DEALBREAKERS in batch.headers:
        written = batch.distinct("SELECT dealbreakers FROM rows")
        checked = ([_checked(text, defined) for text in texts] for texts in written)
        batch.add_table("checked", dict.fromkeys(("written", "cleaned", "fault"), "VARCHAR"), checked)
        faults = "SELECT _line, written, fault FROM rows JOIN checked ON dealbreakers = written WHERE fault <> ''"
        batch.reject_found(faults, DEALBREAKERS)
        batch.execute("UPDATE rows SET dealbreakers = cleaned FROM checked WHERE dealbreakers = written")


def _checked(text: str, defined: Definitions) -> tuple[str, str, str]:
    try:
        return text, msgspec.json.encode(dealbreakers.clean(answers.decode(text), defined)).decode(), ""
    except msgspec.DecodeError, RecursionError:
        return text, "", 'is not a JSON object such as {"height": {"min": 160}}'
    except ValidationError as error:
        return text, "", f"is not valid: {error.messages[0]}"


class Writer:
    """Turns a batch's cells into Profile's columns. A column that the file lacks leaves what is stored alone."""

    def __init__(self, batch: Batch, defined: Definitions) -> None:
        self.defined = defined
        self.keys = {key for key in defined.attributes if _name(key) in batch.headers}
        self.others = {HIDDEN, DEALBREAKERS} & batch.headers.keys()
        self.has_work = bool(self.keys or self.others)

    def selection(self) -> dict[str, str]:
        """SQL over the file's rows, for `complete`. Nothing is kept of someone who arrives deleted."""
        cells = {key: identifier(_name(key)) for key in self.keys} | {name: name for name in self.others}
        pairs = ", ".join(f"{literal(key)}: {cell}" for key, cell in cells.items())
        return {"cells": f"if(status = 'deleted', '{{}}', to_json({{{pairs}}}))"} if cells else {}

    def complete(self, chunk: Mapping[str, Any]) -> Mapping[str, Any]:
        """Call it in the chunk's transaction, before any other lock."""
        if not self.has_work:
            return chunk
        if definitions.held().unlabelled != self.defined.unlabelled:
            raise BadFile("The attributes' definitions changed during the load. Load the file again.")
        before = {pk: stored for pk, *stored in _stored.rows(ids=chunk["id"])} if "id" in chunk else {}
        ids = chunk.get("id") or [None] * len(chunk["cells"])
        layout, blank = packing.layout_of(self.defined), ["{}"] * len(STORED)
        rows = [
            self._row(answers.decode(cells), layout, *before.get(pk, blank))
            for pk, cells in zip(ids, chunk["cells"], strict=True)
        ]
        added = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
        return {name: values for name, values in chunk.items() if name != "cells"} | added

    def _row(
        self, cells: dict[str, Any], layout: packing.Layout, given: str, visible: str, refused: str
    ) -> dict[str, Any]:
        answered = {key: one for key, one in answers.decode(given).items() if key not in self.keys}
        answered |= {key: one for key in self.keys if (one := cells.get(key)) or one == 0}
        visibility = answers.decode(visible)
        keys = cells.get(HIDDEN)
        if keys is not None and set(keys) - {NOTHING} != set(answers.hidden(visibility, self.defined)):
            visibility = answers.hiding(keys, visibility, self.defined)
        if DEALBREAKERS in self.others:
            refused = cells.get(DEALBREAKERS) or "{}"
        row = answers.columns(answered, visibility, self.defined)
        packed = layout.pack(answers.decode(row["shown_attributes_json"]), {})
        return {**row, "dealbreakers_json": refused, **packed}


def pack_dealbreakers(chunk: Mapping[str, Any], ids: Iterable[int]) -> None:
    """Once the chunk is written, because those in force depend on each member's plan."""
    if any(refused != "{}" for refused in chunk.get("dealbreakers_json", ())):
        dealbreakers.repack(ids)


def parsed(defined: Definitions) -> str:
    """A source for `exported`, over a copy of the table. Parsing once per attribute would take far more memory."""
    types = {Kind.CHOICES.value: ["VARCHAR"], Kind.NUMBER.value: "INTEGER"}
    answered = {key: types.get(one.kind, "VARCHAR") for key, one in defined.attributes.items()}
    visible = dict.fromkeys(defined.attributes, "BOOLEAN")
    return f"""(SELECT *, from_json(attributes_json, {literal(json.dumps(answered))}) AS _answers,
        from_json(visibility_json, {literal(json.dumps(visible))}) AS _visible FROM people_profile)"""


def exported(defined: Definitions) -> Iterator[tuple[str, str]]:
    """Each column's name, and its SQL over `parsed`."""
    hidden = []
    for key, one in defined.attributes.items():
        answer = f"_answers['{key}']"
        yield key, f"array_to_string({answer}, '|')" if one.kind == Kind.CHOICES else answer
        hidden.append(f"CASE WHEN NOT coalesce(_visible['{key}'], {not one.sensitive}) THEN '{key}' END")
    if hidden:
        yield HIDDEN, f"coalesce(nullif(concat_ws('|', {', '.join(hidden)}), ''), '{NOTHING}')"
        retired = literal(json.dumps(dict.fromkeys(defined.with_retired.keys() - defined.attributes.keys())))
        yield DEALBREAKERS, f"nullif(CAST(json_merge_patch(dealbreakers_json, {retired}) AS VARCHAR), '{{}}')"
