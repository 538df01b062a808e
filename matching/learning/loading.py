"""Loading the vectors of outside models."""

import re
from dataclasses import dataclass

from django.db import transaction

from cmb.batch.batch import Batch
from cmb.batch.columns import Vector
from cmb.batch.problems import BadFile
from cmb.durability import copies
from cmb.redis.client import get_bulk_client
from matching.feed.models import Recommender
from matching.learning import versions
from matching.learning.models import Version, vector_model
from matching.learning.vectors import VectorTable
from matching.people.ids import profile_column, resolve_profiles
from matching.people.indexing import last_profile_id

# Beyond this, a dot product could overflow.
LARGEST_FEATURE = 1e15
COLUMNS = (profile_column(), Vector("features", aliases=["vector", "embedding", "factors"]))

Kind, State = Version.Kind, Version.State


@dataclass(frozen=True)
class Destination:
    """`side` is "user", "item", or None for a single table. With `alone`, it joins the live version's other side."""

    name: str
    side: str | None = None
    alone: bool = False

    def partner(self) -> Version | None:
        """The version that supplies the other side.

        Factors of different trainings are meaningless together, so a side of a complete version is not reused unasked.
        """
        if self.side is None:
            return None
        factors = Version.objects.filter(model__name=vector_model(self.name), kind=Kind.FACTORS)
        with_other_side = factors.exclude(table="") if self.side == "user" else factors.exclude(user_table="")
        if self.alone:
            return with_other_side.filter(state=State.LIVE).first()
        halves = with_other_side.filter(user_table="") if self.side == "user" else with_other_side.filter(table="")
        return halves.filter(state__in=[State.WAITING, State.LIVE]).first()


def check(destination: Destination) -> None:
    if not re.fullmatch(r"[^\x00-\x1f]{1,50}", destination.name) or destination.name != destination.name.strip():
        raise BadFile("--model takes a name of up to 50 characters, with no space at either end.")
    known = Recommender.objects.filter(name__iexact=vector_model(destination.name)).values_list("name", flat=True)
    if known and vector_model(destination.name) not in known:
        raise BadFile(f"--model is another spelling of the model {known[0]}.")
    if destination.alone and not destination.partner():
        raise BadFile("--alone needs --side, and a live version that has the other side.")


def validate(batch: Batch, destination: Destination, *, ids: str | None) -> None:
    resolve_profiles(batch, "profile_id", ids=ids)
    if not len(batch):
        return
    length = _dimensions(batch)
    if (partner := destination.partner()) and partner.dimensions != length:
        raise BadFile(f"These vectors hold {length} numbers, but those of the other side hold {partner.dimensions}.")
    batch.reject_found(
        f"""SELECT _line, NULL, 'holds ' || len(features) || ' numbers, where most rows hold {length}'
        FROM rows WHERE len(features) <> {length}""",
        "features",
    )
    too_large = f"greatest(list_max(features), -list_min(features)) > {LARGEST_FEATURE}"
    batch.reject(too_large, "features", f"holds a number beyond ±{LARGEST_FEATURE:g}")
    batch.unique("profile_id_pk", compare=["features"])


def write(batch: Batch, destination: Destination) -> Version:
    rows = len(batch)
    if not rows:
        raise BadFile("The file has no vector of a current member. Nothing was loaded.")
    table = VectorTable(get_bulk_client(), _dimensions(batch))
    with copies.adding(versions.COPY_PREFIX + table.name) as keep:
        for chunk in batch.arrow_chunks("SELECT profile_id_pk, features FROM rows"):
            packed = table.pack(chunk[0].to_pylist(), chunk[1].flatten().to_numpy().reshape(len(chunk), -1))
            table.write_packed(packed)
            keep(packed)
    versions.seal(table, rows)
    batch.count("stored", rows)
    return add_version(destination, table, rows)


@transaction.atomic
def add_version(destination: Destination, table: VectorTable, rows: int) -> Version:
    model = Recommender.objects.get_or_create(name=vector_model(destination.name))[0]
    live = versions.lock(model).filter(state=State.LIVE).first()
    partner = destination.partner()
    if partner and partner.dimensions != table.dimensions:
        raise BadFile("The other side was replaced during this load, by vectors of another length.")
    if destination.side == "user":
        items, users = partner.table if partner else "", table.name
    else:
        items, users = table.name, partner.user_table if partner else ""
    # Item factors can serve alone, by similarity to those liked, but should not put a complete pair out of service.
    waits = destination.side and not partner and (not items or (live and live.user_table))
    return versions.add(
        model,
        state=State.WAITING if waits else State.LIVE,
        kind=Kind.FACTORS if destination.side else Kind.SIMILARITY,
        dimensions=table.dimensions,
        rows=max(rows, partner.rows if partner else 0),
        table=items,
        user_table=users,
        parameters={"last_profile": last_profile_id()},
    )


def _dimensions(batch: Batch) -> int:
    """The commonest length; of equals, the first."""
    return int(batch.scalar("SELECT len(features) FROM rows GROUP BY ALL ORDER BY count(*) DESC, min(_line) LIMIT 1"))
