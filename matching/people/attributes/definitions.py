"""The attributes as they are now defined. Each process keeps a copy, and asks SQL only whether it is still good."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import msgspec

from cmb import languages
from cmb.sql import Lock, Statement
from matching.people.models import Attribute, AttributeOption, AttributeSettings, new_public_id
from matching.people.validators import MOST_PROMPTS

Kind = Attribute.Kind

# For a statement that would rather fetch the version itself and call `at_version`. NULL until a file is loaded.
VERSION_SQL = "(SELECT version FROM people_attributesettings WHERE id = 1)"
_LOCK_KEY = int.from_bytes(b"attrs")

_version = Statement(f"SELECT {VERSION_SQL}")
_shared_lock = Lock(f"SELECT count(pg_advisory_xact_lock_shared({_LOCK_KEY}))")
_sole_lock = Lock(f"SELECT count(pg_advisory_xact_lock({_LOCK_KEY}))")


@dataclass(frozen=True, slots=True)
class Option:
    key: str
    label: str
    bit: int
    retired: bool = False  # Those who chose it keep it. Nobody else can choose it.


@dataclass(frozen=True, slots=True)
class Definition:
    key: str
    kind: str
    label: str
    sensitive: bool = False
    retired: bool = False
    min: int | None = None
    max: int | None = None
    slot: int | None = None
    options: dict[str, Option] = field(default_factory=dict)


class Labels(msgspec.Struct, forbid_unknown_fields=True):
    label: str = ""
    options: dict[str, str] = {}


class Translation(msgspec.Struct):
    """The file's words in one language. What it leaves out is shown as declared."""

    attributes: dict[str, Labels] = {}
    questions: dict[str, str] = {}


@dataclass(frozen=True)
class Definitions:
    version: str | None = None
    with_retired: dict[str, Definition] = field(default_factory=dict)
    prompt_questions: tuple[str, ...] = ()
    most_prompts: int = MOST_PROMPTS
    translations: dict[str, Translation] = field(default_factory=dict)

    def translation(self, language: str) -> Translation:
        return self.translations.get(languages.nearest(language, self.translations), Translation())

    @cached_property
    def attributes(self) -> dict[str, Definition]:
        """Those in use, by key and in the file's order."""
        return {key: one for key, one in self.with_retired.items() if not one.retired}

    @cached_property
    def unlabelled(self) -> dict[str, Definition]:
        """All that decides what may be stored, and how."""
        return {
            key: replace(one, label="", options={name: replace(o, label="") for name, o in one.options.items()})
            for key, one in self.with_retired.items()
        }


def current() -> Definitions:
    return at_version(_version.rows()[0][0])


def held() -> Definitions:
    """`current`, and they stay so until the transaction ends. Call it before locking any profile."""
    _shared_lock.take()
    return current()


def lock_for_change() -> None:
    """Wait for all who hold the definitions, and keep others waiting until the transaction ends."""
    _sole_lock.take()


def mark_changed() -> None:
    """Call in the transaction that changes a definition, after its last write."""
    AttributeSettings.objects.update_or_create(pk=1, defaults={"version": new_public_id()})


@lru_cache(maxsize=2)
def at_version(version: str | None) -> Definitions:
    if version is None:
        return Definitions()
    options: dict[int, dict[str, Option]] = defaultdict(dict)
    for option in AttributeOption.objects.all():
        options[option.attribute_id][option.key] = Option(option.key, option.label, option.bit, option.retired)
    attributes = {
        row.key: Definition(
            row.key, row.kind, row.label, row.sensitive, row.retired, row.min, row.max, row.slot, options[row.pk]
        )
        for row in Attribute.objects.all()
    }
    settings = AttributeSettings.objects.get(pk=1)
    translations = msgspec.convert(settings.translations, dict[str, Translation])
    return Definitions(version, attributes, tuple(settings.prompt_questions), settings.most_prompts, translations)
