"""Checks a file of entries, and works out whose they are. It writes nothing."""

from difflib import get_close_matches

from cmb.batch.batch import Batch
from cmb.batch.columns import Integer, Text, Timestamp
from cmb.batch.engine import literal
from cmb.batch.problems import BadFile, quoted
from matching.files.times import reject_future
from matching.people.ids import LONGEST_ID, repair_ids
from raffles.loading.owners import find_owners
from raffles.models import HEAVIEST, REPEATING, UNFROZEN, Raffle

MOST_TRIGGERS = 200

COLUMNS = [
    Text("bundle", max_length=LONGEST_ID, aliases=["bundle_id", "entrant", "profile_id"]),
    Text("trigger", max_length=64, aliases=["trigger_id", "action"], pattern="[^:]+", expected="free of colons"),
    Integer("weight", minimum=1, maximum=HEAVIEST, aliases=["tickets"]),
    Timestamp("at", required=False),
    Text("occurrence", max_length=128, required=False),
    Text("email", max_length=254, required=False, pattern=r"[^@\s,;<>]+@[^@\s,;<>]+\.\pL+", expected="an address"),
]


def require_unfrozen(raffle: Raffle) -> None:
    if raffle.phase not in UNFROZEN:
        raise BadFile(f"The raffle {raffle.slug} is {raffle.phase}, and takes no more entries.")


def validate(batch: Batch, raffle: Raffle, *, guests: bool = False, add_triggers: bool = False) -> None:
    """Leaves each row with a `person`, and a `pk` if that is a member."""
    require_unfrozen(raffle)
    repair_ids(batch, "bundle")
    reject_future(batch, "at")
    batch.execute("UPDATE rows SET trigger = lower(trigger), email = lower(email)")
    _check_triggers(batch, raffle, add_triggers)
    batch.reject(
        "bundle IN (SELECT bundle FROM rows GROUP BY bundle HAVING min(email) <> max(email))",
        "bundle",
        "has more than one e-mail address in this file",
    )
    find_owners(batch, raffle, guests=guests)
    batch.unique("bundle", "trigger", "occurrence", compare=["weight", "at"])


def _check_triggers(batch: Batch, raffle: Raffle, add_triggers: bool) -> None:
    kinds = dict(raffle.triggers.values_list("key", "kind"))
    batch.add_table("triggers", {"key": "VARCHAR", "kind": "VARCHAR"}, [list(kinds.items())])
    new = new_triggers(batch)
    if len(new) + len(kinds) > MOST_TRIGGERS:
        raise BadFile(f"A raffle has at most {MOST_TRIGGERS} triggers. Put days and friends in `occurrence`.")
    if kinds and not add_triggers:
        for key, _ in new:
            meant = "".join(f" (is it {quoted(one)}?)" for one in get_close_matches(key, kinds, 1))
            cause = f"is not one of the raffle's triggers{meant}: correct it, or ask for new triggers to be added"
            batch.reject("trigger = $key", "trigger", cause, key=key)
    elif new:
        batch.notes.append(
            f"New triggers, which are public and only files can earn: {', '.join(quoted(key) for key, _ in new)}."
        )
    single = "trigger IN (SELECT key FROM triggers WHERE NOT list_contains($repeating, kind))"
    cause = "is given for a trigger that is earned only once"
    batch.reject(f"occurrence IS NOT NULL AND {single}", "occurrence", cause, repeating=list(map(str, REPEATING)))
    batch.execute(f"""UPDATE rows SET occurrence = strftime(timezone({literal(raffle.timezone)}, "at"), '%Y-%m-%d')
        WHERE occurrence IS NULL AND trigger IN (SELECT key FROM triggers WHERE kind = 'daily')""")


def new_triggers(batch: Batch) -> list[tuple[str, int]]:
    return batch.execute(f"""SELECT trigger, max(weight) FROM rows WHERE trigger NOT IN (SELECT key FROM triggers)
        GROUP BY ALL ORDER BY ALL LIMIT {MOST_TRIGGERS + 1}""").fetchall()
