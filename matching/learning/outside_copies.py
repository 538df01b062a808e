"""Outside models' vectors are also kept in storage, from which they come back when Redis has lost them."""

from collections.abc import Iterator

from cmb.durability import copies
from matching.feed import list_copies
from matching.feed.models import Recommender
from matching.learning import versions
from matching.learning.models import Version
from matching.learning.vectors import VectorTable, age_of


def restore() -> None:
    """Fill the tables that Redis lacks. The lists that were made from them are gone too, so ranking is due again."""
    for version in _loaded():
        for name in version.tables:
            table = versions.table_of(version, name)
            if not table.is_sealed() and _refill(table):
                versions.serving().filter(model=version.model_id).update(ranked_at=None)


def renew() -> None:
    """Copy every outside model afresh. That leaves out erased members, and takes in models that had no copy."""
    copied, ranked_here = set(map(copies.name_of, copies.files())), set(Version.objects.values_list("model", flat=True))
    in_use = Recommender.objects.filter(retired=False)
    models = [model for model in in_use if model.pk not in ranked_here or list_copies.name_of(model) in copied]
    tables = {name: versions.table_of(version, name) for version in _loaded() for name in version.tables}
    for model in models:
        list_copies.renew(model)
    for name, table in tables.items():
        copies.replace(versions.COPY_PREFIX + name, _frames(table))
    _drop_unused()


def _loaded() -> list[Version]:
    return list(Version.objects.filter(state__in=versions.IN_REDIS).exclude(kind=Version.Kind.TRAINED))


def _refill(table: VectorTable) -> bool:
    name = versions.COPY_PREFIX + table.name
    if not copies.files_of(name):
        return False
    table.drop()
    written: set[int] = set()
    for frame in copies.read(name):
        members = list_copies.present([person for person, _ in frame])
        table.write_packed([one for one in frame if one[0] in members])
        written |= members
    return table.seal(len(written))


def _frames(table: VectorTable) -> Iterator[copies.Frame]:
    for frame in table.scan_packed():
        members = list_copies.present([person for person, _ in frame])
        yield [one for one in frame if one[0] in members]


def _drop_unused() -> None:
    """Those of a load that died, and of models that SQL forgot when it went back."""
    paths = copies.files()
    used = {list_copies.name_of(model) for model in Recommender.objects.filter(retired=False)}
    used |= {versions.COPY_PREFIX + name for version in _loaded() for name in version.tables}
    copies.delete(path for path in paths if (name := copies.name_of(path)) not in used and _is_abandoned(name))


def _is_abandoned(name: str) -> bool:
    if name.startswith(versions.COPY_PREFIX):
        return age_of(name.removeprefix(versions.COPY_PREFIX)) > versions.LONGEST_LOAD
    return name.startswith(list_copies.PREFIX)
