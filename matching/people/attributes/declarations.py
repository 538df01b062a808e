"""Reading a TOML file of attributes. Nothing here looks at what is stored."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from cmb.batch.columns import keyword
from cmb.batch.headers import fold
from cmb.batch.problems import BadFile, quoted
from cmb.config.environment import LANGUAGE_TAG
from matching.people.attributes.definitions import Kind, Labels, Translation
from matching.people.validators import LONGEST_IN_PROMPT, MOST_PROMPTS, MOST_PROMPTS_DECLARED

STARTER = Path(__file__).with_name("starter.toml")

LARGEST_FILE = 1024 * 1024
MOST_ATTRIBUTES = 64
MOST_OPTIONS = 1024
MOST_QUESTIONS = 500
LONGEST_KEY = 40
LONGEST_LABEL = 100
LARGEST_NUMBER = 1_000_000
USUAL_TEXT, LONGEST_TEXT = 100, 500

_KEY = re.compile(rf"[a-z][a-z0-9_]{{0,{LONGEST_KEY - 1}}}")
_COMMON = {"kind", "label", "sensitive", "retired"}
_SETTINGS = {
    Kind.CHOICE.value: {"options", "retired_options"},
    Kind.CHOICES.value: {"options", "retired_options", "max"},
    Kind.NUMBER.value: {"min", "max"},
    Kind.TEXT.value: {"max"},
}


class Declared(msgspec.Struct):
    kind: str
    label: str = ""
    sensitive: bool = False
    retired: bool = False
    min: int | None = None
    max: int | None = None
    options: dict[str, str] = {}
    retired_options: list[str] = []


class Prompts(msgspec.Struct, forbid_unknown_fields=True):
    questions: list[str] = []
    max: int = MOST_PROMPTS


@dataclass(frozen=True)
class Declarations:
    attributes: dict[str, Declared]
    prompts: Prompts = field(default_factory=Prompts)
    translations: dict[str, Translation] = field(default_factory=dict)


def read(content: bytes, reserved: Collection[str] = ()) -> Declarations:
    """Raises BadFile, with every table's problem. `reserved` are names that no attribute may have."""
    tables = _parse(content)
    translated = tables.pop("translations", {})
    if (count := len(tables.keys() - {"prompts"})) > MOST_ATTRIBUTES:
        raise BadFile(f"It has {count:,} attributes. The limit is {MOST_ATTRIBUTES}.")
    taken = {fold(name): name for name in reserved}
    attributes, prompts, problems = {}, Prompts(), []
    for key, table in tables.items():
        try:
            if not isinstance(table, dict):
                raise ValueError("Begin each attribute with its key in single brackets, as in [height].")
            if key == "prompts":
                prompts = _prompts(table)
            else:
                _check_key(key, taken)
                attributes[key] = _attribute(key, table)
        except (ValueError, msgspec.ValidationError) as problem:
            problems.append(f"[{quoted(key)[1:-1]}] {str(problem).replace('`$.', '`')}")
    if problems:
        raise BadFile("\n".join(problems))
    if (count := sum(len(one.options) for one in attributes.values())) > MOST_OPTIONS:
        raise BadFile(f"It has {count:,} options. The limit is {MOST_OPTIONS:,} in all.")
    return Declarations(attributes, prompts, _translations(translated, attributes, prompts))


def _parse(content: bytes) -> dict[str, Any]:
    if len(content) > LARGEST_FILE:
        raise BadFile("The file is larger than 1 MB.")
    try:
        tables = tomllib.loads(unicodedata.normalize("NFC", content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise BadFile("The file is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise BadFile(f"The file is not valid TOML: {error}.") from None
    except RecursionError:
        raise BadFile("The file is nested too deeply.") from None
    if not tables:
        raise BadFile("The file is empty.")
    return tables


def _check_key(key: str, taken: dict[str, str]) -> None:
    if not _KEY.fullmatch(key):
        raise ValueError(f"A key is up to {LONGEST_KEY} of a-z, 0-9 and _, and starts with a letter.")
    if fold(key) in taken:
        raise ValueError(f"A profiles file could not tell this from its column {taken[fold(key)]}. Use another key.")
    taken[fold(key)] = key


def _attribute(key: str, table: dict[str, Any]) -> Declared:
    kind = table.get("kind")
    if not isinstance(kind, str) or kind not in _SETTINGS:
        raise ValueError(f"Set kind to one of {', '.join(_SETTINGS)}.")
    known = _COMMON | _SETTINGS[kind]
    if unknown := sorted(table.keys() - known):
        raise ValueError(f"A {kind} has no setting {quoted(unknown[0])}. These exist: {', '.join(sorted(known))}.")
    if isinstance(listed := table.get("options"), list):
        if not all(isinstance(option, str) for option in listed):
            raise ValueError("Put each option in quotes.")
        _refuse_repeats(listed, "option")
        table = table | {"options": {option: option for option in listed}}
    one = msgspec.convert(table, Declared)
    one.label = _line(table.get("label", key.replace("_", " ").capitalize()), "label", LONGEST_LABEL)
    if kind == Kind.NUMBER:
        if one.min is None or one.max is None or not -LARGEST_NUMBER <= one.min < one.max <= LARGEST_NUMBER:
            raise ValueError(f"Set min and a greater max, within {LARGEST_NUMBER:,} of 0.")
    elif kind == Kind.TEXT:
        one.max = USUAL_TEXT if one.max is None else one.max
        if not 1 <= one.max <= LONGEST_TEXT:
            raise ValueError(f"Set max to between 1 and {LONGEST_TEXT} characters.")
    else:
        _clean_options(one)
    return one


def _clean_options(one: Declared) -> None:
    _refuse_repeats((keyword(key) for key in one.options), "option (apart from case and punctuation)")
    one.options = {
        _line(key, "option", LONGEST_KEY): _line(label, "label", LONGEST_LABEL) for key, label in one.options.items()
    }
    _refuse_repeats(one.options.values(), "label")
    for key in one.options:
        if "|" in key or not keyword(key):
            raise ValueError(f"The option {quoted(key)} needs a key with a letter or digit, and without |.")
    if not one.retired and not one.options.keys() - set(one.retired_options):
        raise ValueError("List its options.")
    if one.max is not None and not 1 <= one.max <= MOST_OPTIONS:
        raise ValueError(f"Set max to between 1 and {MOST_OPTIONS:,} choices.")


def _prompts(table: dict[str, Any]) -> Prompts:
    prompts = msgspec.convert(table, Prompts)
    if not 0 <= prompts.max <= MOST_PROMPTS_DECLARED:
        raise ValueError(f"Set max to between 0 and {MOST_PROMPTS_DECLARED} prompts.")
    if len(prompts.questions) > MOST_QUESTIONS:
        raise ValueError(f"List at most {MOST_QUESTIONS} questions.")
    prompts.questions = [_line(one, "question", LONGEST_IN_PROMPT["question"]) for one in prompts.questions]
    _refuse_repeats(prompts.questions, "question")
    return prompts


def _translations(tables: object, attributes: dict[str, Declared], prompts: Prompts) -> dict[str, Translation]:
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise BadFile("[translations] Give each language a table, as in [translations.es].")
    found, problems = {}, []
    for written, table in tables.items():
        language = written.lower().replace("_", "-")
        if not re.fullmatch(LANGUAGE_TAG, language) or language in found:
            raise BadFile(f"[translations] {quoted(written)} is there twice, or is no language code such as pt-br.")
        found[language] = translation = Translation()
        for key, given in table.items():
            try:
                if key == "prompts":
                    translation.questions = _translated(given, prompts.questions, "question")
                else:
                    translation.attributes[key] = _labels(given, attributes.get(key))
            except (ValueError, msgspec.ValidationError) as problem:
                problems.append(f"[translations.{written}.{quoted(key)[1:-1]}] {str(problem).replace('`$.', '`')}")
    if problems:
        raise BadFile("\n".join(problems))
    return found


def _labels(given: object, attribute: Declared | None) -> Labels:
    if attribute is None:
        raise ValueError("The file declares no such attribute.")
    labels = msgspec.convert(given, Labels)
    label = labels.label and _line(labels.label, "label", LONGEST_LABEL)
    return Labels(label, _translated(labels.options, attribute.options, "option"))


def _translated(given: object, known: Collection[str], what: str) -> dict[str, str]:
    longest = LONGEST_IN_PROMPT["question"] if what == "question" else LONGEST_LABEL
    pairs = msgspec.convert(given, dict[str, str]).items()
    texts = {" ".join(key.split()): _line(text, "translation", longest) for key, text in pairs}
    if unknown := sorted(texts.keys() - set(known)):
        raise ValueError(f"The file declares no {what} {quoted(unknown[0])}.")
    _refuse_repeats(texts.values(), "translation")
    return texts


def _line(text: str, what: str, longest: int) -> str:
    text = " ".join(text.split())
    if not 0 < len(text) <= longest or any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError(f"The {what} {quoted(text)} must be one line of 1 to {longest} characters.")
    return text


def _refuse_repeats(values: Iterable[str], what: str) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"The {what} {quoted(value)} is there twice.")
        seen.add(value)
