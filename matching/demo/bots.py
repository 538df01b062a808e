"""Invented people like back and reply, so that an app can be tried alone."""

from contextlib import suppress

from cmb.errors import DomainError
from matching.chat.messages import mark_read, send_message
from matching.chat.models import Thread
from matching.decisions.models import Decision, Verdict
from matching.decisions.recording import Swipe
from matching.demo.people import AUTOMATIC
from matching.feed import swipes
from matching.people.models import PRESENT, Profile

REPLIES = [
    "Hello! I am invented, but I always answer.",
    "Tell me more.",
    "Coffee by the river some time?",
    "That made me smile.",
]


def like_back(viewer: int, candidate: int) -> None:
    like = Decision.objects.filter(viewer=viewer, candidate=candidate, awaiting=True)
    if like.filter(candidate__external_id__startswith=AUTOMATIC, candidate__status__in=PRESENT).exists():
        swipes.swipe(candidate, [Swipe(Profile.objects.get(pk=viewer).public_id, Verdict.LIKE)])


def reply() -> None:
    waiting = Thread.objects.filter(unread__gt=0, owner__external_id__startswith=AUTOMATIC, owner__status__in=PRESENT)
    for thread in waiting.exclude(other__external_id__startswith=AUTOMATIC).select_related("match", "last_message"):
        owner, match, last = thread.owner_id, thread.match.public_id, thread.last_message
        with suppress(DomainError):  # Unmatched meanwhile.
            if last.sender_id != owner:
                text = REPLIES[thread.match.messages.filter(sender=owner).count() % len(REPLIES)]
                send_message(owner, match, text=text, client_id=f"reply-{last.pk}")
            mark_read(owner, match, message=last.public_id)
