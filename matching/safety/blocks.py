"""Blocks, which hold between two people and not just two accounts.

A member makes, sees and lifts a block of one account. Inherited rows repeat it for every other pair of the two
people's accounts, so whatever reads blocks needs to know nothing of this. No member is shown an inherited row.
"""

from collections.abc import Collection
from itertools import product

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from cmb.errors import NotFoundError
from matching.decisions.matches import end_match
from matching.decisions.visibility import is_visible
from matching.people import identities
from matching.people.cards import shown_name
from matching.people.models import Block, LiftedBlock, Profile, Status


def made_by(member: int) -> QuerySet[Block]:
    """Their own blocks, and those of accounts that they have deleted, which nobody else could lift."""
    owners = [member, *identities.own_deleted_accounts(member)]
    return Block.objects.filter(blocker__in=owners, inherited=False).exclude(blocked=member).select_related("blocked")


@transaction.atomic
def block(blocker: int, blocked: int) -> Block:
    """Hide two people from each other and end their match. The feed reads blocks from SQL, so Redis plays no part."""
    if blocker == blocked:
        raise NotFoundError()
    identities.hold_links()
    name, held = Profile.objects.values_list("name", "held").get(pk=blocked)
    name = shown_name(name, held=held) if is_visible(blocker, blocked) else ""
    end_match(blocker, blocked)  # Its lock on the pair also keeps a like from making one now.
    if earlier := made_by(blocker).filter(blocked=blocked).first():
        return earlier
    fresh = {"known_name": name, "inherited": False, "created_at": timezone.now()}
    made, _ = Block.objects.update_or_create(fresh, blocker_id=blocker, blocked_id=blocked)
    pass_on(blocker, blocked)
    return made


@transaction.atomic
def lift_block(blocker: int, public_id: str) -> None:
    """A match that the block ended stays ended."""
    identities.hold_links()
    for found in made_by(blocker).filter(blocked__public_id=public_id):
        LiftedBlock.objects.get_or_create(blocker_id=found.blocker_id, blocked_id=found.blocked_id)
        # It may still follow from a block of another of their accounts.
        Block.objects.filter(pk=found.pk).update(inherited=True, known_name="")
        pass_on(found.blocker_id, found.blocked_id)


def pass_on(blocker: int, blocked: int) -> None:
    """Make the inherited rows between two people agree with the blocks that the first has made of the second."""
    blockers, targets = identities.accounts_of(blocker), identities.accounts_of(blocked)
    between = Block.objects.filter(blocker__in=blockers, blocked__in=targets)
    if not between.filter(inherited=False).exists():
        between.filter(inherited=True).delete()
    elif len(blockers) > 1 or len(targets) > 1:
        live = set(
            Profile.objects.filter(pk__in=blockers + targets)
            .exclude(status=Status.DELETED)
            .values_list("pk", flat=True)
        )
        for one, other in product(blockers, targets):
            if one != other and {one, other} <= live:
                end_match(one, other)
                Block.objects.get_or_create(blocker_id=one, blocked_id=other, defaults={"inherited": True})


def follow_person(accounts: Collection[int]) -> None:
    made = Block.objects.filter(Q(blocker__in=accounts) | Q(blocked__in=accounts), inherited=False)
    for blocker, blocked in made.order_by("pk").values_list("blocker", "blocked"):
        pass_on(blocker, blocked)


def part_ways(accounts: Collection[int]) -> None:
    """These accounts are no longer all one person's: work out again which blocks they inherit."""
    Block.objects.filter(Q(blocker__in=accounts) | Q(blocked__in=accounts), inherited=True).delete()
    follow_person(accounts)


def erase(member: int) -> None:
    """Blocks that members made stay, to hold for later accounts, unless their maker could never be known again."""
    Block.objects.filter(Q(blocker=member) | Q(blocked=member), inherited=True).delete()
    if not identities.is_recognisable(member):
        Block.objects.filter(blocker=member).delete()
    LiftedBlock.objects.filter(blocker=member).delete()
