"""Which of a person's details a profiles file must give: all for a newcomer, any for an update, none for a deletion."""

from cmb.batch.batch import Batch
from cmb.batch.engine import identifier, literal
from cmb.batch.headers import no_such_columns
from cmb.batch.problems import Advice
from cmb.sql import Statement
from matching.files.statuses import BARRING
from matching.people.ids import look_up_ids, repair_ids
from matching.people.models import Profile
from matching.people.preferences import GENDERS

PREFERENCES = ("min_age", "max_age", "max_distance_km")
_STATUS_ALONE = f"({BARRING} OR status IS NOT DISTINCT FROM 'deleted')"
_TYPES = {"name": "VARCHAR", "gender": "INTEGER", "birth_date": "DATE", "latitude": "DOUBLE", "longitude": "DOUBLE"}
_TYPES |= dict.fromkeys(("seeks", *PREFERENCES), "INTEGER")

_stored = Statement(f"SELECT id, {', '.join(_TYPES)} FROM people_profile WHERE id IN INTEGERS(:ids)")


def find_members(batch: Batch) -> None:
    """Add `pk` to the rows of known people. A deletion or a known person's ban stands, whatever else its row holds."""
    if "status" in batch.headers:
        spellings = r"[id, regexp_replace(id, '^(\d+)\.0+$', '\1')]"
        look_up_ids(batch, f"SELECT unnest({spellings}) FROM unread WHERE status = 'banned'")
        spelled = f"(SELECT _line, unnest({spellings}) AS id FROM unread)"
        known = f"_line IN (SELECT _line FROM {spelled} JOIN by_text USING (id))"
        batch.excuse(f"status = 'deleted' OR status = 'banned' AND {known}", needed=["id"])
    repair_ids(batch, "id")
    look_up_ids(batch, "SELECT id FROM rows")
    batch.skip("id IN (SELECT id FROM by_text WHERE deleted)", "the member has been deleted")
    batch.replace_rows("SELECT rows.*, pk FROM rows LEFT JOIN by_text USING (id)")
    if "status" in batch.headers:
        blanks = (f"{column.cell} = NULL" for column in batch.columns if column.name not in ("id", "status"))
        batch.execute(f"UPDATE rows SET {', '.join(blanks)} WHERE {_STATUS_ALONE}")


def complete(batch: Batch) -> None:
    """Fill in sign-up's defaults for empty preferences, and what is stored for columns that the file lacks."""
    absent = [name for name in _TYPES if name not in batch.headers]
    changes_nobody = not batch.scalar("SELECT count(*) FROM rows WHERE pk IS NOT NULL OR status = 'deleted'")
    is_all_skipped = not len(batch) and not batch.rejected
    if absent and (len(batch.headers) == 1 or (changes_nobody and not is_all_skipped and not batch.counts)):
        raise batch.refusal(no_such_columns(absent, [*batch.headers.values(), *batch.ignored]))
    if ("latitude" in absent) != ("longitude" in absent):
        lacking = "latitude" if "latitude" in absent else "longitude"
        raise batch.refusal(no_such_columns([lacking], [*batch.headers.values(), *batch.ignored]))

    given = [name for name in _TYPES if name not in absent]
    for name in (name for name in PREFERENCES if name in given):
        default = getattr(Profile(), name)
        batch.execute(f"UPDATE rows SET {name} = {default:d} WHERE {name} IS NULL AND NOT {_STATUS_ALONE}")
    if given:
        empty = " UNION ALL ".join(
            f"SELECT _line, {literal(batch.headers[name])}, NULL, 'is empty' FROM rows"
            f" WHERE {identifier(name)} IS NULL AND NOT {_STATUS_ALONE}"
            for name in given
        )
        batch.reject_cells(empty)
    if absent:
        cause = f"is not a loaded profile, and a new one needs {', '.join(absent)}: {Advice.DEFAULT}"
        batch.reject(f"pk IS NULL AND NOT {_STATUS_ALONE}", "id", cause)
        _fill_from_stored(batch, absent)


def _fill_from_stored(batch: Batch, absent: list[str]) -> None:
    updated = batch.distinct(f"SELECT pk FROM rows WHERE NOT {_STATUS_ALONE}")
    batch.add_table("stored", {"pk": "INTEGER", **_TYPES}, (_stored.rows(ids=ids) for ids in updated))
    values = {name: f"stored.{name}" for name in _TYPES}
    for column in ("gender", "seeks"):
        names = ", ".join(f"if(stored.{column} & {bit} <> 0, '{name}', NULL)" for name, bit in GENDERS.items())
        values[column] = f"list_filter([{names}], lambda one: one IS NOT NULL)"
    values["gender"] += "[1]"
    filled = ", ".join(f"{values[name]} AS {name}" for name in absent)
    batch.replace_rows(f"SELECT rows.* REPLACE ({filled}) FROM rows LEFT JOIN stored USING (pk)")
