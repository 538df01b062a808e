"""The likes that a member has sent. Nothing here tells whether the other person has seen or passed on one."""

from django.db import transaction

from cmb import events
from cmb.api.pagination import newest_first_sql
from cmb.errors import ConflictError
from cmb.sql import Statement, lock_pair
from matching.decisions.events import LikeWithdrawn
from matching.decisions.matches import between
from matching.decisions.models import Decision, Verdict
from matching.decisions.rules import STILL_SHOWN_TO_LIKER_SQL
from matching.people.cards import cards_for

# A scalar subquery, so that the planner can only walk the member's history, newest first.
NEWEST = Statement(
    f"""SELECT d.candidate_id, d.note, d.about, d.at, d.id FROM decisions_decision d
    WHERE d.viewer_id = :viewer AND d.verdict = {Verdict.LIKE} AND (SELECT 1 FROM people_profile v, people_profile c
        WHERE v.id = :viewer AND c.id = d.candidate_id AND {STILL_SHOWN_TO_LIKER_SQL}) = 1
    AND {newest_first_sql("d", "at")}"""
)


@transaction.atomic
def withdraw(liker: int, liked: int) -> None:
    """Turn a like into a pass that cannot be taken back, so that nobody is liked over and over. It stays spent.

    The note stays too, for a report by someone who has read it.
    """
    lock_pair(liker, liked)
    if match := between(liker, liked).first():
        if not match.ended_at and cards_for(liker, [liked]):
            raise ConflictError("This like has made a match. Unmatch instead.", code="already_matched")
        return
    like = Decision.objects.filter(viewer=liker, candidate=liked, verdict=Verdict.LIKE)
    # With the gap kept, their distance would stand still and give away a like that a plan withheld.
    if like.update(verdict=Verdict.PASS, withdrawn=True, awaiting=False, gap=None):
        events.publish(LikeWithdrawn(liker, liked))
