"""A member's answers: which are valid, and which others may know of."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from django.core.exceptions import ValidationError

from matching.people.attributes.definitions import Definition, Definitions, Kind
from matching.people.models import Profile
from matching.people.validators import field_error, range_code

Answer = str | int | list[str]
Answers = dict[str, Answer]
Visibility = dict[str, bool]

# The changes to a profile that are checked against the definitions.
GOVERNED = frozenset({"attributes", "hidden_attributes", "dealbreakers", "prompts"})
LONGEST_QUOTED_KEY = 64

decode = msgspec.json.Decoder(dict[str, Any]).decode
_encode = msgspec.json.Encoder(order="sorted").encode


def columns(answers: Answers, visibility: Visibility, definitions: Definitions) -> dict[str, str]:
    """The three columns of a profile. Equal answers give equal text."""
    return {
        "attributes_json": _encode(answers).decode(),
        "visibility_json": _encode(visibility).decode(),
        "shown_attributes_json": _encode(shown(answers, visibility, definitions)).decode(),
    }


def shown(answers: Answers, visibility: Visibility, definitions: Definitions) -> Answers:
    in_use = definitions.attributes
    return {
        key: one for key, one in answers.items() if key in in_use and visibility.get(key, not in_use[key].sensitive)
    }


def hidden(visibility: Visibility, definitions: Definitions) -> list[str]:
    """Answered or not, so that a form can set its switches."""
    return [key for key, one in definitions.attributes.items() if not visibility.get(key, not one.sensitive)]


def hiding(keys: Collection[str], before: Visibility, definitions: Definitions) -> Visibility:
    """Hide these and show the rest. Showing counts as consent only for what is sensitive at the time."""
    in_use = definitions.attributes
    retired = {key: is_shown for key, is_shown in before.items() if key not in in_use}
    return retired | {key: key not in keys for key, one in in_use.items() if one.sensitive or key in keys}


def own(profile: Profile, definitions: Definitions) -> dict[str, Any]:
    """As the member sees them."""
    answers = decode(profile.attributes_json)
    return {
        "attributes": {key: answers[key] for key in definitions.attributes if key in answers},
        "hidden_attributes": hidden(decode(profile.visibility_json), definitions),
    }


def retired(profile: Profile, definitions: Definitions) -> Answers:
    return {key: one for key, one in decode(profile.attributes_json).items() if key not in definitions.attributes}


def in_words(answers: Answers, definitions: Definitions) -> list[tuple[str, str]]:
    """Each attribute's label, with the answer as a person would read it."""
    words = []
    for key, definition in definitions.with_retired.items():
        if (answer := answers.get(key)) is not None:
            labels = {option.key: option.label for option in definition.options.values()}
            parts = answer if isinstance(answer, list) else [str(answer)]
            words.append((definition.label, ", ".join(labels.get(part, part) for part in parts)))
    return words


def apply(profile: Profile, definitions: Definitions, changes: dict[str, Any]) -> None:
    """Check the `GOVERNED` changes. Those to answers move from `changes` to the profile, which the caller saves."""
    if "prompts" in changes:
        _check_prompts(changes["prompts"], profile.prompts, definitions)
    answers, visibility = decode(profile.attributes_json), decode(profile.visibility_json)
    if "attributes" in changes:
        answers = _replaced(answers, changes.pop("attributes"), definitions)
    if "hidden_attributes" in changes:
        keys = changes.pop("hidden_attributes")
        if unknown := [key for key in keys if key not in definitions.with_retired]:
            message = f"There is no attribute {unknown[0][:LONGEST_QUOTED_KEY]}."
            raise field_error("hidden_attributes", message, "invalid_choice")
        visibility = hiding(keys, visibility, definitions)
    for name, value in columns(answers, visibility, definitions).items():
        setattr(profile, name, value)


def _replaced(before: Answers, given: Mapping[str, object], definitions: Definitions) -> Answers:
    """Answers to retired attributes stay unless they are emptied, since a member's form no longer has them."""
    answers = {key: one for key, one in before.items() if key not in definitions.attributes and key not in given}
    problems = {}
    for key, value in given.items():
        try:
            if key not in definitions.with_retired:
                raise ValidationError(
                    "There is no such attribute. GET /api/v1/attributes/ lists them.", "unknown_field"
                )
            if (answer := _cleaned(definitions.with_retired[key], value, before.get(key))) is not None:
                answers[key] = answer
        except ValidationError as problem:
            problems[f"attributes.{key[:LONGEST_QUOTED_KEY]}"] = problem
    if problems:
        raise ValidationError(problems)
    return answers


def _cleaned(definition: Definition, value: object, before: Answer | None) -> Answer | None:
    if isinstance(value, str):
        value = value.strip()
    if value in (None, "", []):
        return None
    if definition.retired:
        if value != before:
            raise ValidationError("This attribute is retired.", "read_only")
        return before
    match definition.kind:
        case Kind.NUMBER:
            return _number(definition, value)
        case Kind.TEXT:
            return _text(definition, value)
        case Kind.CHOICE:
            return _option(definition, value, [before])
    if not isinstance(value, list):
        raise ValidationError("Give a list of options' keys.")
    chosen = sorted({_option(definition, one, before if isinstance(before, list) else []) for one in value})
    if definition.max is not None and len(chosen) > definition.max:
        raise ValidationError(f"Choose at most {definition.max}.", "max_length")
    return chosen


def _number(definition: Definition, value: object) -> int:
    if isinstance(value, float) and value.is_integer():  # As some languages write every number.
        value = int(value)
    if type(value) is not int or not (definition.min or 0) <= value <= (definition.max or 0):
        message = f"Give a whole number from {definition.min} to {definition.max}."
        raise ValidationError(message, range_code(value, definition.min))
    return value


def _text(definition: Definition, value: object) -> str:
    if not isinstance(value, str) or len(value) > (definition.max or 0):
        code = "max_length" if isinstance(value, str) else "invalid"
        raise ValidationError(f"Give text of up to {definition.max} characters.", code)
    if any((character < " " and character not in "\t\n\r") or character == "\x7f" for character in value):
        raise ValidationError("Control characters are not allowed.")
    return value


def _option(definition: Definition, value: object, had: Collection[object]) -> str:
    if not isinstance(value, str) or value not in definition.options:
        offered = ", ".join(key for key, option in definition.options.items() if not option.retired)
        raise ValidationError(f"Use an option's key: {offered}.", "invalid_choice")
    if definition.options[value].retired and value not in had:
        raise ValidationError(f"The option {value} is retired.", "invalid_choice")
    return value


def _check_prompts(prompts: list[dict[str, str]], before: list[dict[str, str]], definitions: Definitions) -> None:
    """A member keeps what they wrote under earlier rules."""
    if len(prompts) > max(definitions.most_prompts, len(before)):
        raise field_error("prompts", f"Give at most {definitions.most_prompts} prompts.", "max_length")
    if definitions.prompt_questions:
        allowed = {*definitions.prompt_questions, *(prompt["question"] for prompt in before)}
        for index, prompt in enumerate(prompts):
            if prompt["question"] not in allowed:
                message = "Use a question from GET /api/v1/attributes/."
                raise field_error(f"prompts.{index}.question", message, "invalid_choice")
