"""What the rows of a decisions file mean, for loading it and for evaluating on it."""

from cmb.batch.batch import Batch
from cmb.batch.columns import Choice, Timestamp
from matching.people.ids import profile_column

COLUMNS = (
    profile_column(),
    profile_column("candidate"),
    Choice(
        "decision",
        choices={
            "like": ("liked", "yes", "superlike", "true", "t", "y", "1"),
            "pass": ("passed", "no", "dislike", "false", "f", "n", "0"),
            "seen": ("view", "viewed"),
        },
    ),
    Timestamp("at", required=False, aliases=["created_at", "timestamp", "time", "date"]),
)


def drop_superseded(batch: Batch, pair: str) -> None:
    """An event log has several rows for a `pair` of columns. A decision beats a view, and a later one an earlier."""
    batch.skip(
        f"""rowid IN (
            SELECT rowid FROM rows SEMI JOIN (SELECT {pair} FROM rows GROUP BY ALL HAVING count(*) > 1) USING ({pair})
            WINDOW pair AS (PARTITION BY {pair})
            QUALIFY decision = 'seen' AND bool_or(decision <> 'seen') OVER pair
                OR "at" < max("at") FILTER (decision <> 'seen') OVER pair)""",
        "followed by a later decision in the file",
    )
