from django.db import transaction

from matching.decisions.matches import end_match
from matching.decisions.visibility import require_acquainted
from matching.people.models import Block, LiftedBlock


@transaction.atomic
def block(blocker: int, blocked: int) -> Block:
    """Hide two people from each other and end their match. The feed reads blocks from SQL, so Redis plays no part."""
    require_acquainted(blocker, blocked)
    end_match(blocker, blocked)  # Its lock on the pair also keeps a like from making one now.
    return Block.objects.get_or_create(blocker_id=blocker, blocked_id=blocked)[0]


@transaction.atomic
def lift_block(blocker: int, public_id: str) -> None:
    """A match that the block ended stays ended."""
    for found in Block.objects.filter(blocker=blocker, blocked__public_id=public_id):
        LiftedBlock.objects.get_or_create(blocker_id=blocker, blocked_id=found.blocked_id)
        found.delete()
