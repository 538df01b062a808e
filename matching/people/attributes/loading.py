"""Changing the definitions, without changing what any stored answer means."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import count

import msgspec
from django.db import connection, transaction
from django.db.models import Q

from cmb import events
from cmb.batch.problems import BadFile
from matching.people.attributes import answers, definitions
from matching.people.attributes.answers import Answer
from matching.people.attributes.declarations import MOST_ATTRIBUTES, MOST_OPTIONS, Declarations, Declared
from matching.people.attributes.definitions import Definition, Definitions, Kind
from matching.people.events import AttributesChanged
from matching.people.models import Attribute, AttributeOption, AttributeSettings, Profile

PAGE_ROWS = 2000


@transaction.atomic
def load(declared: Declarations, *, dry_run: bool = False) -> list[str]:
    """Make the definitions those declared, and say what changed. Raises BadFile, and then changes nothing."""
    definitions.lock_for_change()
    before = definitions.current()
    _check_room(declared, before)
    _refuse_losses(declared, before)
    changes = [*_store_attributes(declared), *_store_prompts(declared, before), *_store_translations(declared, before)]
    if dry_run or not changes:
        transaction.set_rollback(True)
        return changes
    definitions.mark_changed()
    _renew_shown_answers(before, definitions.current())
    events.publish(AttributesChanged())
    return changes


@transaction.atomic
def relabel(row: Attribute | AttributeOption, label: str) -> None:
    """For staff. It stands until the file's own label changes."""
    definitions.lock_for_change()
    type(row).objects.filter(pk=row.pk).update(label=label)
    definitions.mark_changed()


def _check_room(declared: Declarations, before: Definitions) -> None:
    options = {(key, option) for key, one in declared.attributes.items() for option in one.options}
    options |= {(key, option) for key, one in before.with_retired.items() for option in one.options}
    attributes = declared.attributes.keys() | before.with_retired.keys()
    for what, total, limit in (
        ("attributes", len(attributes), MOST_ATTRIBUTES),
        ("options", len(options), MOST_OPTIONS),
    ):
        if total > limit:
            raise BadFile(f"With the retired ones, that makes {total:,} {what}. The limit is {limit:,}.")
    for key, one in declared.attributes.items():
        if unknown := [option for option in one.retired_options if (key, option) not in options]:
            raise BadFile(f"[{key}] retired_options names {unknown[0]}, which has never been an option.")


def _refuse_losses(declared: Declarations, before: Definitions) -> None:
    risks = {
        key: risk for key, old in before.with_retired.items() if (risk := _Risk(old, declared.attributes.get(key)))
    }
    losses: Counter[str] = Counter()
    for page in _answering(risks):
        for _, stored, _ in page:
            for key, answer in answers.decode(stored).items():
                if key in risks:
                    losses.update(f"[{key}] {loss}" for loss in risks[key].losses(answer))
    if losses:
        lines = [
            loss.replace("{answers}", f"{n:,} {'answer' if n == 1 else 'answers'}")
            for loss, n in sorted(losses.items())
        ]
        raise BadFile("\n".join([*lines, "Nothing was changed."]))


class _Risk:
    """What a new declaration could do to the answers of one attribute. False if it can harm none."""

    def __init__(self, old: Definition, new: Declared | None) -> None:
        self.whole = ""
        self.options: dict[str, str] = {}
        self.limits: tuple[int, int] | None = None
        self.kind = old.kind
        if new is None:
            if not old.retired:
                self.whole = "Leaving it out would lose {answers}. Keep it in the file, with retired = true."
        elif new.kind != old.kind:
            self.whole = f"Making it a {new.kind} would lose {{answers}}. Retire it, and add another under a new key."
        else:
            self._compare_options(old, new)
            if new.max is not None and (old.max is None or new.max < old.max or (new.min or 0) > (old.min or 0)):
                self.limits = (new.min or 0, new.max)

    def _compare_options(self, old: Definition, new: Declared) -> None:
        owners = {option.label: key for key, option in old.options.items()}
        for key, option in old.options.items():
            if key not in new.options:
                if not (option.retired or key in new.retired_options):
                    self.options[key] = f"Leaving out {key} would lose {{answers}}. Name it in retired_options."
            elif new.options[key] != option.label and (owner := owners.get(new.options[key])):
                self.options[key] = f"Giving {key} the label of {owner} would change the meaning of {{answers}}."

    def __bool__(self) -> bool:
        return bool(self.whole or self.options or self.limits)

    def losses(self, answer: Answer) -> Iterator[str]:
        if self.whole:
            yield self.whole
        for chosen in answer if isinstance(answer, list) else [str(answer)]:
            if chosen in self.options:
                yield self.options[chosen]
        size = answer if isinstance(answer, int) else len(answer)
        if self.limits and not self.limits[0] <= size <= self.limits[1]:
            yield f"The new {'min and max' if self.kind == Kind.NUMBER else 'max'} would lose {{answers}}."


def _answering(keys: Collection[str]) -> Iterator[list[tuple[int, str, str]]]:
    """Pages of id, answers and visibility, which include everyone who has answered one of these."""
    found = Q.create([Q(attributes_json__contains=f'"{key}":') for key in keys], connector=Q.OR)
    rows = Profile.objects.filter(found).order_by("pk").values_list("pk", "attributes_json", "visibility_json")
    after = 0
    while keys and (page := list(rows.filter(pk__gt=after)[:PAGE_ROWS])):
        yield page
        after = page[-1][0]


def _renew_shown_answers(before: Definitions, after: Definitions) -> None:
    pairs = [(old, after.with_retired[key]) for key, old in before.with_retired.items()]
    affected = [old.key for old, new in pairs if (old.sensitive, old.retired) != (new.sensitive, new.retired)]
    # What was given while it was hidden stays hidden.
    opened = [old.key for old, new in pairs if old.sensitive and not new.sensitive]
    # The condition spares a row that an erasure has blanked since it was read.
    update = (
        "UPDATE people_profile SET visibility_json = %s, shown_attributes_json = %s"
        " WHERE id = %s AND attributes_json = %s"
    )
    for page in _answering(affected):
        rows = []
        for pk, stored, stored_visibility in page:
            given = answers.decode(stored)
            visibility = {key: False for key in opened if key in given} | answers.decode(stored_visibility)
            new = answers.columns(given, visibility, after)
            rows.append((new["visibility_json"], new["shown_attributes_json"], pk, stored))
        with connection.cursor() as cursor:
            cursor.executemany(update, rows)


def _store_attributes(declared: Declarations) -> Iterator[str]:
    stored = {row.key: row for row in Attribute.objects.prefetch_related("options")}
    slots = count(sum(row.slot is not None for row in stored.values()))
    bits = count(AttributeOption.objects.count())
    for position, (key, one) in enumerate(declared.attributes.items()):
        row = stored.pop(key, None) or Attribute(key=key)
        is_new = row.pk is None
        if one.kind == Kind.NUMBER and row.slot is None:
            row.slot = next(slots)
        settings = {name: getattr(one, name) for name in ("kind", "sensitive", "retired", "min", "max")}
        yield from _store(row, key, loaded_label=one.label, position=position, **settings)
        changes = list(_store_options(row, one, bits))
        yield from () if is_new else changes
    for key, row in stored.items():
        yield from _store(row, key, retired=True)


def _store_options(attribute: Attribute, declared: Declared, bits: Iterator[int]) -> Iterator[str]:
    stored = {row.key: row for row in attribute.options.all()}
    for position, (key, label) in enumerate(declared.options.items()):
        row = stored.pop(key, None) or AttributeOption(attribute=attribute, key=key, bit=next(bits))
        retired = key in declared.retired_options
        yield from _store(row, f"{attribute.key}.{key}", loaded_label=label, position=position, retired=retired)
    for key, row in stored.items():
        yield from _store(row, f"{attribute.key}.{key}", retired=True)


def _store(row: Attribute | AttributeOption, name: str, **values: object) -> Iterator[str]:
    """Save the row if it is new or differs, and say how."""
    changed = [field for field, value in values.items() if getattr(row, field) != value]
    for field, value in values.items():
        setattr(row, field, value)
    if "loaded_label" in changed:
        row.label = row.loaded_label
    if row.pk is None:
        yield f"Added {name}."
    elif "retired" in changed:
        yield f"{'Retired' if row.retired else 'Brought back'} {name}."
    elif changed:
        yield f"Changed {name}: {', '.join(field.removeprefix('loaded_') for field in changed)}."
    if changed:
        row.save()


def _store_translations(declared: Declarations, before: Definitions) -> Iterator[str]:
    old, new = before.translations, declared.translations
    if old != new:
        AttributeSettings.objects.update_or_create(pk=1, defaults={"translations": msgspec.to_builtins(new)})
    for language in old | new:
        if old.get(language) != new.get(language):
            verb = "Added" if language not in old else "Changed" if language in new else "Removed"
            yield f"{verb} the translation into {language}."


def _store_prompts(declared: Declarations, before: Definitions) -> Iterator[str]:
    prompts = declared.prompts
    if (tuple(prompts.questions), prompts.max) != (before.prompt_questions, before.most_prompts):
        values = {"prompt_questions": prompts.questions, "most_prompts": prompts.max}
        AttributeSettings.objects.update_or_create(pk=1, defaults=values)
        yield f"Members may answer {prompts.max} of {len(prompts.questions) or 'their own'} questions."
