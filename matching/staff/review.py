"""The moderators' queue: all that waits for a decision, gathered by person. An app adds its own kind of item."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count, Max, Min, QuerySet

from cmb.hooks import Registry
from matching.people import identities


class Description(NamedTuple):
    """`label` is short, and alike for like items, which are counted together. `images` are URLs."""

    label: str
    text: str = ""
    url: str = ""
    images: Sequence[str] = ()


class Kind(NamedTuple):
    """`waiting` gives rows that have `member` (a profile's key), `gravity` (0 to 100) and `created_at`.

    `dismiss` finds for the member and `uphold` against them, as a ban does. Each is called in a transaction. A kind
    without them is decided only on a page of its own. `dismissal` tells moderators what else `dismiss` does.
    """

    plural: str
    permission: str
    waiting: Callable[[], QuerySet[Any]]
    describe: Callable[[Any], Description]
    dismiss: Callable[[Any, User], object] | None = None
    uphold: Callable[[Any, User], object] | None = None
    dismissal: str = ""


KINDS: Registry[Kind] = Registry("kinds of item to review")


class Item(NamedTuple):
    kind: str
    row: Any

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.row.pk}"

    @property
    def description(self) -> Description:
        return KINDS[self.kind].describe(self.row)

    @property
    def closes_in_bulk(self) -> bool:
        return KINDS[self.kind].uphold is not None


@dataclass
class Person:
    """`accounts` are those of theirs that have an item."""

    since: datetime
    gravity: int = 0
    count: int = 0
    accounts: set[int] = field(default_factory=set)


def kinds_for(user: Any) -> list[str]:
    return [name for name, kind in KINDS.items() if user.has_perm(kind.permission)]


def people(kinds: Iterable[str], among: Collection[int] | None = None) -> list[Person]:
    """Gravest first, then whoever has the most items, then whoever has waited longest."""
    totals = []
    for name in kinds:
        rows = KINDS[name].waiting()
        rows = rows if among is None else rows.filter(member__in=among)
        totals += rows.order_by().values("member").annotate(worst=Max("gravity"), n=Count("pk"), at=Min("created_at"))
    first_accounts = {
        one: identities.accounts_of(one)[0] for one in identities.with_other_accounts({row["member"] for row in totals})
    }
    found: dict[int, Person] = {}
    for row in totals:
        person = found.setdefault(first_accounts.get(row["member"], row["member"]), Person(row["at"]))
        person.since, person.gravity = min(person.since, row["at"]), max(person.gravity, row["worst"])
        person.count += row["n"]
        person.accounts.add(row["member"])
    return sorted(found.values(), key=lambda one: (-one.gravity, -one.count, one.since))


def items_of(accounts: Collection[int], kinds: Iterable[str]) -> list[Item]:
    """Gravest first, then oldest."""
    items = [Item(name, row) for name in kinds for row in KINDS[name].waiting().filter(member__in=accounts)]
    return sorted(items, key=lambda one: (-one.row.gravity, one.row.created_at, one.row.pk))


def closable(profile_id: int, kinds: Iterable[str]) -> list[Item]:
    """What a decision on this person closes, on any of their accounts."""
    return [item for item in items_of(identities.accounts_of(profile_id), kinds) if item.closes_in_bulk]


def close(items: Iterable[Item], *, by: User, upheld: bool) -> None:
    for name, row in items:
        if decide := KINDS[name].uphold if upheld else KINDS[name].dismiss:
            decide(row, by)


def summary(items: Iterable[Item]) -> str:
    counts = Counter(item.description.label for item in items)
    return ", ".join(label if count == 1 else f"{label} ({count:,})" for label, count in counts.items())
