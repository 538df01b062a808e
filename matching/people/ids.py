"""The two ids by which a batch file can name a member.

`profile_id` is the text id that the member was loaded under. `profile_number` is the profile's primary key, which
exports carry for tools that need 32-bit integers. A text id may look like a number, so the header says which is meant.
"""

from collections.abc import Sequence

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.crypto import salted_hmac

from cmb.batch.batch import Batch
from cmb.batch.columns import Text
from cmb.batch.engine import identifier
from cmb.batch.loading import LoadCommand
from cmb.batch.problems import BadFile
from cmb.sql import Statement
from matching.people.models import Profile, Status

ERASED_PREFIX = "erased:"
LONGEST_ID = 128
# What Spark's ALS and its tutorials call the two sides. These names do not say which id they hold.
NEUTRAL_NAMES = {"profile": ("user", "user_id", "id"), "candidate": ("item", "item_id")}

_FOUND = "id, status = 'deleted' FROM people_profile"
_by_text = Statement(f"SELECT external_id, {_FOUND} WHERE external_id IN TEXTS(:ids)")
_by_number = Statement(f"SELECT CAST(id AS text), {_FOUND} WHERE id IN INTEGERS(:ids)")
_LOOKUP_TYPES = {"id": "VARCHAR", "pk": "INTEGER", "deleted": "BOOLEAN"}


class PeopleLoadCommand(LoadCommand):
    """A loader whose file refers to members."""

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--ids", choices=["text", "number"], help="whether ids are text ids or profile numbers (default: by header)"
        )


def profile_column(role: str = "profile", *, aliases: Sequence[str] = (), required: bool = True) -> Text:
    """The column `<role>_id`, which a file may give as `<role>_number` instead."""
    names = [f"{name}_{kind}" for name in (role, *aliases) for kind in ("id", "number")]
    others = [*names[1:], *NEUTRAL_NAMES.get(role, ())]
    return Text(names[0], aliases=others, max_length=LONGEST_ID, required=required)


def erased_id(external_id: str) -> str:
    """What takes the place of a deleted member's id: enough to know it again in a file, and no more."""
    return ERASED_PREFIX + salted_hmac("erased id", external_id, settings.HASH_KEY, algorithm="sha256").hexdigest()[:40]


def look_up_ids(batch: Batch, ids_query: str) -> None:
    """Make the table `by_text` (id, pk, deleted) of those text ids that name a profile, or once did."""
    anyone_erased = Profile.objects.filter(status=Status.DELETED).exists()

    def look_up(ids: list[str]) -> list[tuple[str, int, bool]]:
        found = _by_text.rows(ids=ids)
        if anyone_erased and len(found) < len(ids):
            erased = {erased_id(one): one for one in set(ids).difference(row[0] for row in found)}
            found += [(erased[digest], *rest) for digest, *rest in _by_text.rows(ids=list(erased))]
        return found

    batch.add_table("by_text", _LOOKUP_TYPES, map(look_up, batch.distinct(ids_query)))


def repair_ids(batch: Batch, *columns: str) -> None:
    """Read pandas' 101.0 as 101, unless a profile was loaded under just that id. Refuse ids that were rounded."""
    for column in columns:
        cell = identifier(column)
        if batch.scalar(f"SELECT bool_or(contains({cell}, '.0') OR contains({cell}, '+')) FROM rows"):
            look_up_ids(batch, f"SELECT {cell} FROM rows WHERE contains({cell}, '.0')")
            batch.repair_digits(column, unless=f"{cell} IN (SELECT by_text.id FROM by_text)")


def resolve_profiles(batch: Batch, *columns: str, ids: str | None = None, may_be_deleted: str = "") -> None:
    """Add `<column>_pk` for each column. Reject rows with an unknown id, and skip those with a deleted member.

    The column `may_be_deleted` keeps its deleted members.
    """
    repair_ids(batch, *columns)
    kinds = {column: ids or _kind_by_header(batch.headers.get(column, column)) for column in columns}
    if wanted := [column for column in columns if kinds[column] != "number"]:
        look_up_ids(batch, _values_of(wanted))
    if wanted := [column for column in columns if kinds[column] != "text"]:
        numbers = batch.distinct(f"FROM ({_values_of(wanted)}) WHERE regexp_full_match(id, '[1-9][0-9]{{0,9}}')")
        batch.add_table("by_number", _LOOKUP_TYPES, (_by_number.rows(ids=list(map(int, some))) for some in numbers))
    if unsure := [column for column in columns if not kinds[column]]:
        kinds |= dict.fromkeys(unsure, _kind_by_values(batch, unsure))

    # A deleted member's key is negative until their rows have been skipped.
    keys = [
        f"CASE WHEN p{n}.deleted AND {column != may_be_deleted} THEN -1 ELSE p{n}.pk END AS {column}_pk"
        for n, column in enumerate(columns)
    ]
    joins = [f"LEFT JOIN by_{kinds[column]} p{n} ON p{n}.id = rows.{column}" for n, column in enumerate(columns)]
    batch.replace_rows(f"SELECT rows.*, {', '.join(keys)} FROM rows {' '.join(joins)}")
    for column in columns:
        cause = "is no profile's number" if kinds[column] == "number" else "is not the id of a loaded profile"
        batch.reject(f"{column}_pk IS NULL AND {column} IS NOT NULL", column, cause)
    batch.skip(" OR ".join(f"{column}_pk < 0" for column in columns), "a member has been deleted")


def _values_of(columns: Sequence[str]) -> str:
    return " UNION ALL ".join(f"SELECT {identifier(column)} AS id FROM rows" for column in columns)


def _kind_by_header(header: str) -> str:
    if any(header in names for names in NEUTRAL_NAMES.values()):
        return ""
    return "number" if header.endswith("_number") else "text"


def _kind_by_values(batch: Batch, columns: Sequence[str]) -> str:
    """Choose only if it makes no difference, or if one reading finds nobody at all."""
    values = f"(SELECT DISTINCT id FROM ({_values_of(columns)}))"
    as_text, as_number, differing = batch.execute(
        f"""SELECT count(t.pk), count(n.pk), count(*) FILTER (t.pk IS DISTINCT FROM n.pk)
        FROM {values} LEFT JOIN by_text t USING (id) LEFT JOIN by_number n USING (id)"""
    ).fetchall()[0]
    names = " and ".join(batch.headers[column] for column in columns)
    if as_text and as_number and differing:
        raise BadFile(
            f"The values of {names} could be the ids that profiles were loaded under, or the profile numbers that "
            "exports carry, and these name different people. Pass --ids text or --ids number."
        )
    if as_number and not as_text:
        batch.notes.append(f"Read {names} as profile numbers.")
        return "number"
    return "text"
