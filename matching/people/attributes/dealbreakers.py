"""What a member insists on in others' answers: checking it, and keeping its packed form in step."""

from collections.abc import Collection, Iterable, Mapping
from itertools import batched
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import connection, transaction

from cmb import events
from cmb.sql import Statement
from matching.people.attributes import definitions as stored
from matching.people.attributes.definitions import Definition, Definitions, Kind
from matching.people.attributes.packing import COLUMNS, broken_clauses_sql, layout_of
from matching.people.events import Repacked
from matching.people.models import Profile
from matching.people.plans.terms import NotInPlanError, allowed_dealbreakers
from matching.people.validators import range_code

Dealbreakers = dict[str, dict[str, Any]]

BATCH = 5000
_NEWCOMER = 0  # Nobody's id, so it has the default plan.

_SETTERS = ", ".join(f"{name} = value ->> {n}" for n, name in enumerate(COLUMNS, 1))
_write = {
    vendor: Statement(f"UPDATE people_profile SET {_SETTERS} FROM {rows} WHERE people_profile.id = {key}")
    for vendor, rows, key in (
        ("sqlite", "json_each(:rows)", "value ->> 0"),
        ("postgresql", "jsonb_array_elements(CAST(:rows AS jsonb))", "CAST(value ->> 0 AS integer)"),
    )
}
_broken = Statement(broken_clauses_sql(":clauses", ":answers"))


def clean(given: Any, definitions: Definitions, kept: Mapping[str, Any] | None = None) -> Dealbreakers:
    """In the stored form. Those that equal the `kept` ones pass, so that what was read can be sent back."""
    if not isinstance(given, dict):
        raise ValidationError({"dealbreakers": "Send an object, with an attribute's key for each dealbreaker."})
    cleaned = {}
    for key, wish in given.items():
        try:
            cleaned[key] = (
                kept[key]
                if kept and key in kept and kept[key] == wish
                else _clean_one(definitions.attributes.get(key), wish)
            )
        except ValidationError as error:
            raise ValidationError({f"dealbreakers.{key[:40]}": error}) from None
    return cleaned


def of(profile: Profile, definitions: Definitions) -> Dealbreakers:
    """Those that the member has set on attributes in use, whether or not their plan applies them."""
    return _fitting(profile.dealbreakers_json, definitions)


def in_force(member: int | None, stored_json: str, definitions: Definitions) -> Dealbreakers:
    wishes = _fitting(stored_json, definitions)
    return _within(wishes, _allowed_for(member)) if wishes else {}


def apply(profile: Profile, definitions: Definitions, changes: dict[str, Any]) -> None:
    """Take `dealbreakers` out of the changes, and pack the profile. Its shown answers must be set by now."""
    if "dealbreakers" in changes:
        before = of(profile, definitions)
        wishes = clean(changes.pop("dealbreakers"), definitions, before)
        new = [key for key, wish in wishes.items() if wish != before.get(key)]
        if new and (allowed := _allowed_for(profile.pk)) is not None:
            for key in new:
                if key not in allowed:
                    raise NotInPlanError(f"Your plan does not include a dealbreaker on {key}.", field="dealbreakers")
        profile.dealbreakers_json = msgspec.json.encode(wishes).decode()
    shown = msgspec.json.decode(profile.shown_attributes_json)
    applied = in_force(profile.pk, profile.dealbreakers_json, definitions)
    for name, value in layout_of(definitions).pack(shown, applied).items():
        setattr(profile, name, value)


def repack(ids: Iterable[int]) -> list[int]:
    """Pack these members anew, within a transaction, and return those who differ. The caller has them reindexed."""
    definitions = stored.held()
    layout, changed = layout_of(definitions), []
    for batch in batched(sorted(ids), BATCH, strict=False):
        profiles = Profile.objects.select_for_update(no_key=True).filter(pk__in=batch).order_by("pk")
        rows = list(profiles.values_list("pk", "shown_attributes_json", "dealbreakers_json", *COLUMNS))
        allowed, differing = allowed_dealbreakers([row[0] for row in rows if row[2] != "{}"]), []
        for pk, shown, wishes, *held in rows:
            due = layout.pack(msgspec.json.decode(shown), _within(_fitting(wishes, definitions), allowed.get(pk)))
            if list(due.values()) != held:
                differing.append((pk, *due.values()))
        if differing:
            _write[connection.vendor].rows(rows=msgspec.json.encode(differing).decode())
            changed += [int(row[0]) for row in differing]
    return changed


def refresh(ids: Iterable[int]) -> None:
    """Repack and reindex these members, for when the definitions or their plans have changed."""
    for batch in batched(sorted(ids), BATCH, strict=False):
        with transaction.atomic():
            if changed := repack(batch):
                events.publish(Repacked(tuple(changed)))


def refresh_everyone() -> None:
    concerned = Profile.objects.exclude(shown_attributes_json="{}", dealbreakers_json="{}", packed_record="")
    refresh(concerned.values_list("pk", flat=True))


def holders() -> list[int]:
    return list(Profile.objects.exclude(dealbreakers_json="{}").values_list("pk", flat=True))


def broken_by(seeker: Profile, sought: Profile) -> list[Definition]:
    """The attributes on which the sought does not meet the seeker's dealbreakers."""
    if not seeker.packed_dealbreakers:
        return []
    layout = layout_of(stored.current())
    broken = _broken.rows(clauses=seeker.packed_dealbreakers, answers=sought.packed_answers)
    return [layout.places[key].definition for (clause,) in broken if (key := layout.key_of(clause))]


def _allowed_for(member: int | None) -> Collection[str] | None:
    member = member or _NEWCOMER
    return allowed_dealbreakers([member]).get(member)


def _within(wishes: Dealbreakers, allowed: Collection[str] | None) -> Dealbreakers:
    return wishes if allowed is None else {key: wish for key, wish in wishes.items() if key in allowed}


def _fitting(stored_json: str, definitions: Definitions) -> Dealbreakers:
    """Without those whose attribute has since been retired or become another kind."""

    def fits(attribute: Definition | None, wish: dict[str, Any]) -> bool:
        if attribute is None or attribute.kind == Kind.TEXT:
            return False
        return ("any_of" in wish) != (attribute.kind == Kind.NUMBER)

    wishes: Dealbreakers = msgspec.json.decode(stored_json)
    return {key: wish for key, wish in wishes.items() if fits(definitions.attributes.get(key), wish)}


def _clean_one(attribute: Definition | None, wish: Any) -> dict[str, Any]:
    if attribute is None:
        raise ValidationError("There is no such attribute.", "unknown_field")
    if attribute.kind == Kind.TEXT:
        raise ValidationError("A text cannot be a dealbreaker.")
    names = ("min", "max") if attribute.kind == Kind.NUMBER else ("any_of",)
    if not isinstance(wish, dict) or wish.keys() - {*names, "unanswered"}:
        raise ValidationError(f"Send an object with no keys but {', '.join(names)} and unanswered.")
    if not isinstance(unanswered := wish.get("unanswered", True), bool):
        raise ValidationError("unanswered is true or false.")
    terms = _clean_range(attribute, wish) if attribute.kind == Kind.NUMBER else _clean_options(attribute, wish)
    return {**terms, "unanswered": unanswered}


def _clean_range(attribute: Definition, wish: dict[str, Any]) -> dict[str, Any]:
    bounds = {name: wish[name] for name in ("min", "max") if wish.get(name) is not None}
    if not bounds:
        raise ValidationError("Give min, max or both.", "required")
    for name, bound in bounds.items():
        if isinstance(bound, float) and bound.is_integer():  # As some languages write every number.
            bounds[name] = bound = int(bound)
        if type(bound) is not int or not (attribute.min or 0) <= bound <= (attribute.max or 0):
            message = f"{name} is a whole number from {attribute.min} to {attribute.max}."
            raise ValidationError(message, range_code(bound, attribute.min))
    if len(bounds) == 2 and bounds["min"] > bounds["max"]:
        raise ValidationError("min is above max.", "max_value")
    return bounds


def _clean_options(attribute: Definition, wish: dict[str, Any]) -> dict[str, Any]:
    """A retired option may be wished for, since those who chose it keep it."""
    wanted = wish.get("any_of")
    if not isinstance(wanted, list) or not wanted or not all(isinstance(one, str) for one in wanted):
        raise ValidationError("any_of is a list of at least one option's key.")
    chosen = set(wanted)
    if unknown := chosen - attribute.options.keys():
        raise ValidationError(f"{min(unknown)[:40]!r} is not an option.", "invalid_choice")
    return {"any_of": [key for key in attribute.options if key in chosen]}
