"""Loading profiles. A file may change a profile only for as long as nothing but a file has changed it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress, repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from django.contrib.auth.hashers import get_hashers_by_algorithm
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from cmb import countries, events
from cmb.batch.batch import Batch
from cmb.batch.columns import Choice, ChoiceSet, Date, Integer, Number, Text, Timestamp
from cmb.config.environment import LANGUAGE_TAG
from cmb.durability import outbox
from cmb.errors import ConflictError
from cmb.sql import Statement, insert_many, timestamp
from matching.files import attributes, details, statuses
from matching.files.places import check_places
from matching.files.times import reject_future
from matching.people import derived, identities
from matching.people.attributes.definitions import Definitions
from matching.people.events import (
    ProfilesLoaded,
)
from matching.people.grid import ROWS_PER_DEGREE
from matching.people.ids import LONGEST_ID
from matching.people.indexing import LOAD_SUBSCRIBER, last_profile_id
from matching.people.models import Profile, new_public_ids
from matching.people.preferences import FARTHEST_KM, GENDERS, OLDEST, YOUNGEST, today
from matching.people.validators import time_zones, validate_prompts

GENDER_WORDS = {
    "woman": ("women", "female", "females", "f", "w"),
    "man": ("men", "male", "males", "m"),
    "nonbinary": ("nb", "enby", "x"),
}
STATUS_WORDS = {"active": (), "paused": ("hidden",), "banned": (), "deleted": ()}
LONGEST_PROMPTS = 65_536
_ESSENTIAL: dict[str, Any] = {"required": False, "essential": True}


def _longest(field: str) -> int:
    return int(getattr(Profile._meta.get_field(field), "max_length", 0))


COLUMNS = (
    Text("id", aliases=["profile_id", "user_id"], max_length=LONGEST_ID),
    Text("name", max_length=_longest("name"), **_ESSENTIAL),
    Choice("gender", choices=GENDER_WORDS, **_ESSENTIAL),
    Date("birth_date", aliases=["date_of_birth", "birthday", "dob"], **_ESSENTIAL),
    Number("latitude", aliases=["lat"], is_small=True, **_ESSENTIAL),
    Number("longitude", aliases=["lon", "lng", "long"], minimum=-180, maximum=180, is_small=True, **_ESSENTIAL),
    ChoiceSet(
        "seeks",
        choices=GENDER_WORDS,
        everything=["everyone", "anyone", "all", "any"],
        groups={"both": ["woman", "man"]},
        **_ESSENTIAL,
    ),
    Integer("min_age", minimum=YOUNGEST, maximum=OLDEST, **_ESSENTIAL),
    Integer("max_age", minimum=YOUNGEST, maximum=OLDEST, **_ESSENTIAL),
    Integer("max_distance_km", minimum=1, maximum=FARTHEST_KM, rounds=True, **_ESSENTIAL),
    Text(
        "email",
        required=False,
        max_length=_longest("email"),
        pattern=r"[^@\s,;<>]+@[^@\s,;<>.]+(\.[^@\s,;<>.]+)+",
        expected="an e-mail address",
    ),
    Text("bio", required=False, max_length=_longest("bio")),
    Text("prompts", required=False, max_length=LONGEST_PROMPTS, is_free=False),
    Text("timezone", required=False, is_free=False),
    Text(
        "country", required=False, pattern=f"(?i){'|'.join(sorted(countries.COUNTRIES))}", expected=countries.EXPECTED
    ),
    # One that is not offered is kept for the day when it is.
    Text(
        "language",
        required=False,
        pattern=f"(?i){LANGUAGE_TAG.replace('(-', '([-_]')}",
        expected="a language code such as es or pt-BR",
        is_free=False,
    ),
    Choice("status", required=False, choices=STATUS_WORDS),
    Timestamp("last_active", required=False),
    Timestamp("joined_at", required=False, aliases=["date_joined", "created_at"]),
    Text("password_hash", required=False, secret=True, max_length=4096, is_free=False),
)
# No attribute may have one of these as its key.
RESERVED_NAMES = (
    *(name for column in COLUMNS for name in (column.name, *column.aliases)),
    *(
        attributes.HIDDEN,
        attributes.DEALBREAKERS,
        attributes.NOTHING,
        "profile_number",
        "rejected_at",
        "rejected_because",
        "rejected_text",
    ),
)


def _bits(names: str) -> str:
    return " + ".join(f"list_contains({names}, '{name}')::INTEGER * {bit}" for name, bit in GENDERS.items())


# The file's columns that Profile has under another name.
RENAMED = {"prompts": "prompts_json", "joined_at": "created_at"}
# Profile's columns, as SQL over the file's.
STORED = {column.name: column.name for column in COLUMNS if column.name not in ("id", *RENAMED)} | {
    "external_id": "rows.id",
    "gender": _bits("[gender]"),
    "birth_date": "CAST(birth_date AS VARCHAR)",
    "seeks": _bits("seeks"),
    "email": "coalesce(email, '')",
    "bio": "coalesce(bio, '')",
    "timezone": "coalesce(timezone, 'UTC')",
    "country": "coalesce(upper(country), '')",
    "language": "coalesce(replace(lower(language), '_', '-'), '')",
    "status": "coalesce(status, 'active')",
    "prompts_json": "coalesce(prompts, '[]')",
    "created_at": "sql_time(joined_at)",
    "last_active": "sql_time(last_active)",
    "password_hash": "coalesce(password_hash, '')",
}
# Ids this close together are indexed as one range.
RANGE_GAP = 50
TAKEN = "skipped: the id or address was taken meanwhile"

_created = Statement("SELECT id, email, public_id FROM people_profile WHERE id > :before ORDER BY id")
_joined = Statement("SELECT id, CAST(created_at AS text) FROM people_profile WHERE id IN INTEGERS(:ids)")
_addresses = Statement("SELECT id, email FROM people_profile WHERE id IN INTEGERS(:ids) AND status <> 'deleted'")


def validate(batch: Batch, defined: Definitions, *, trust_coordinates: bool) -> None:
    details.find_members(batch)
    details.complete(batch)
    _normalise(batch)
    age = f"({today()} - (year(birth_date) * 10000 + month(birth_date) * 100 + day(birth_date))) // 10000"
    if "birth_date" in batch.headers:
        batch.reject(f"{age} < {YOUNGEST}", "birth_date", f"makes this person a minor: members are {YOUNGEST} or older")
        batch.reject(f"{age} > {OLDEST}", "birth_date", f"makes this person older than {OLDEST}")
    batch.reject("min_age > max_age", "min_age", "is more than max_age")
    if "latitude" in batch.headers:
        check_places(batch, trust=trust_coordinates)
    reject_future(batch, "joined_at")
    reject_future(batch, "last_active")
    attributes.validate(batch, defined)
    batch.unique("id")
    statuses.respect_members(batch)
    if "password_hash" in batch.headers:
        _drop_unknown_hashes(batch)


def _normalise(batch: Batch) -> None:
    if "name" in batch.headers:
        batch.execute("UPDATE rows SET name = replace(name, chr(160), ' ') WHERE contains(name, chr(160))")
    if "timezone" in batch.headers:
        batch.add_table("zones", {"zone": "VARCHAR"}, [[(zone,) for zone in time_zones()]])
        batch.execute(
            "UPDATE rows SET timezone = zone FROM zones WHERE lower(timezone) = lower(zone) AND timezone <> zone"
        )
        batch.reject("timezone NOT IN (FROM zones)", "timezone", "is not a time zone such as America/New_York")
    if "email" in batch.headers:
        batch.execute("UPDATE rows SET email = lower(email)")
    if "prompts" in batch.headers:
        checked = (list(map(_checked_prompts, texts)) for texts in batch.distinct("SELECT prompts FROM rows", 1000))
        batch.add_table("checked", dict.fromkeys(("written", "cleaned", "fault"), "VARCHAR"), checked)
        faults = "SELECT _line, written, fault FROM rows JOIN checked ON prompts = written WHERE fault <> ''"
        batch.reject_found(faults, "prompts")
        batch.execute("UPDATE rows SET prompts = cleaned FROM checked WHERE prompts = written AND cleaned <> written")
    if "password_hash" in batch.headers:
        batch.execute(r"""UPDATE rows SET password_hash = CASE
            WHEN starts_with(password_hash, '!') THEN NULL
            WHEN regexp_matches(password_hash, '^\$2[aby]\$') THEN 'bcrypt$' || password_hash
            WHEN starts_with(password_hash, '$argon2') THEN 'argon2' || password_hash
            ELSE password_hash END""")


def _checked_prompts(text: str) -> tuple[str, str, str]:
    try:
        prompts = msgspec.json.decode(text)
        validate_prompts(prompts)
    except msgspec.DecodeError, RecursionError:
        return text, "", 'is not a JSON list such as [{"question": "A perfect Sunday", "answer": "Bagels."}]'
    except ValidationError as error:
        return text, "", f"is not valid: {error.messages[0]}"
    if any("\0" in part for prompt in prompts for part in prompt.values()):
        return text, "", "holds a control character"
    return text, msgspec.json.encode([{"question": p["question"], "answer": p["answer"]} for p in prompts]).decode(), ""


def _drop_unknown_hashes(batch: Batch) -> None:
    unknown = batch.scalar(
        """UPDATE rows SET password_hash = NULL WHERE length(password_hash) > $longest
            OR NOT (contains(password_hash, '$') AND list_contains($algorithms, split_part(password_hash, '$', 1)))""",
        longest=_longest("password_hash"),
        algorithms=sorted(get_hashers_by_algorithm()),
    )
    if unknown:
        batch.notes.append(
            f"Without a password, since the format of its hash is unknown: {unknown:,}. "
            "To keep these, add a hasher to PASSWORD_HASHERS and load the file again."
        )


def write(batch: Batch, defined: Definitions) -> None:
    answers = attributes.Writer(batch, defined)
    selected = ", ".join(f"{value} AS {name}" for name, value in (STORED | answers.selection()).items())
    new = batch.scalar("SELECT count(*) FROM rows WHERE pk IS NULL")
    # Neighbours go in together: a chunk then touches few cells of the geo index, and a feed few pages of the table.
    by_place = f"round(latitude * {ROWS_PER_DEGREE}), longitude, _line"
    unknown = f"SELECT {selected} FROM rows WHERE pk IS NULL ORDER BY {by_place}"
    batch.write_each(
        lambda chunk: _in_free_mailboxes(_create, answers.complete(chunk)),
        map(_complete, batch.arrow_chunks(unknown, total=new)),
    )

    # These name their key, since an insert that only conflicts would still use up a 32-bit number.
    known = f"SELECT pk AS id, {selected} FROM rows WHERE pk IS NOT NULL AND NOT {statuses.BARRING} ORDER BY pk"
    absent = {RENAMED.get(column.name, column.name) for column in COLUMNS if column.name not in batch.headers}
    batch.write_each(
        lambda chunk: _in_free_mailboxes(partial(_update, absent), answers.complete(chunk)),
        map(_complete, batch.arrow_chunks(known, total=len(batch) - new)),
    )
    statuses.ban_and_erase(batch)

    # Finishes the indexing that a killed load left, and fails if Redis could not be reached.
    outbox.catch_up(LOAD_SUBSCRIBER)


def _in_free_mailboxes(
    write: Callable[[Mapping[str, Any]], dict[str, int]], columns: Mapping[str, Any]
) -> dict[str, int]:
    """Write a chunk, less the rows whose mailbox a member has taken since the file was checked."""
    try:
        with transaction.atomic():
            return write(columns)
    except ConflictError, IntegrityError:
        holders = identities.mailbox_holders(filter(None, columns["email"]))
        rows = zip(columns["email"], columns.get("id", repeat(None)), strict=False)
        free = [email not in holders or pk in holders[email] for email, pk in rows]
        if all(free):
            raise
    rest = {
        name: list(compress(values, free)) if isinstance(values, list) else values for name, values in columns.items()
    }
    counts = Counter(_in_free_mailboxes(write, rest))
    counts[TAKEN] += free.count(False)
    return counts


def _create(columns: Mapping[str, Any]) -> dict[str, int]:
    before = last_profile_id()
    now, ours = timestamp(timezone.now()), set(columns["public_id"])
    created = _insert({**columns, "created_at": [at or now for at in columns["created_at"]]}, "ON CONFLICT DO NOTHING")
    emails = {pk: email for pk, email, public_id in _created.rows(before=before) if public_id in ours}
    identities.add_mailboxes({pk: email for pk, email in emails.items() if email})
    attributes.pack_dealbreakers(columns, emails)
    events.publish_many(_ranges(list(emails)))
    return {"created": created, TAKEN: len(columns["name"]) - created}


def _update(absent: set[str], columns: Mapping[str, Any]) -> dict[str, int]:
    if "email" not in absent and _changes_a_mailbox(columns):
        identities.lock_links()
    stored = dict(_joined.rows(ids=columns["id"])) if None in columns["created_at"] else {}
    joined = [at or stored[pk] for pk, at in zip(columns["id"], columns["created_at"], strict=True)]
    columns = {**columns, "created_at": joined}
    if updated := _insert(columns, _update_clause(absent, columns)):
        if "email" not in absent:
            identities.set_mailboxes(dict(_addresses.rows(ids=columns["id"])))
        attributes.pack_dealbreakers(columns, columns["id"])
        events.publish_many(_ranges(columns["id"]))
    return {"updated": updated, "unchanged": len(columns["name"]) - updated}


def _changes_a_mailbox(columns: Mapping[str, Any]) -> bool:
    present = dict(_addresses.rows(ids=columns["id"]))
    return any(email and email != present.get(pk) for pk, email in zip(columns["id"], columns["email"], strict=True))


def _complete(chunk: pa.RecordBatch) -> dict[str, Any]:
    columns: dict[str, Any] = chunk.to_pydict()
    columns |= {name: values.tolist() for name, values in derived.derive(columns).items()}
    columns["public_id"] = new_public_ids(len(chunk))
    return columns | {"as_loaded": repeat(True)}


def _insert(columns: Mapping[str, Any], conflict: str) -> int:
    return insert_many(Profile, list(columns), zip(*columns.values(), strict=False), conflict)


def _update_clause(absent: set[str], columns: Mapping[str, Any]) -> str:
    """Columns that the file lacks are left alone."""
    kept = {"id", "external_id", "public_id", "as_loaded", *absent}
    values = {name: f"excluded.{name}" for name in columns if name not in kept}
    if "last_active" in values:
        values["last_active"] = (
            "CASE WHEN people_profile.last_active IS NULL OR excluded.last_active > people_profile.last_active"
            " THEN excluded.last_active ELSE people_profile.last_active END"
        )
    assignments = ", ".join(f"{name} = {value}" for name, value in values.items())
    differs = " OR ".join(
        f"people_profile.{name} <> {value} OR (people_profile.{name} IS NULL) <> ({value} IS NULL)"
        for name, value in values.items()
        if name in STORED or name in attributes.STORED
    )
    return (
        f"ON CONFLICT (id) DO UPDATE SET {assignments}"
        f" WHERE people_profile.as_loaded AND people_profile.status IN ('active', 'paused') AND ({differs})"
    )


def _ranges(ids: Sequence[int]) -> list[ProfilesLoaded]:
    runs = np.split(np.array(ids), np.flatnonzero(np.diff(ids) > RANGE_GAP) + 1)
    return [ProfilesLoaded(int(run[0]), int(run[-1])) for run in runs if len(run)]
