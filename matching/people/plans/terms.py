"""What a member's present plan allows. Hot paths put the SQL into a statement that they run anyway.

`member` is an SQL expression for a profile's key. Nothing is cached, so a plan begins and ends on the instant.
"""

from collections.abc import Collection
from typing import Any

from cmb.errors import ForbiddenError
from cmb.sql import Statement
from matching.people.models import Plan


class NotInPlanError(ForbiddenError):
    code = "not_in_plan"
    message = "Your plan does not include this."


def held_sql(column: str, member: str) -> str:
    """A column of the member's own membership, or NULL unless it gives them a plan now."""
    return (
        f"(SELECT held.{column} FROM people_membership held WHERE held.profile_id = {member}"
        " AND held.plan_id IS NOT NULL AND (held.until IS NULL OR held.until > :wall_clock))"
    )


def plan_sql(member: str) -> str:
    """The id of their plan, or of the default one, or NULL."""
    return f"COALESCE({held_sql('plan_id', member)}, (SELECT id FROM people_plan WHERE is_default))"


def term_sql(term: str, member: str, *, otherwise: str) -> str:
    """`term` is an expression over a plan's columns, and never NULL. `otherwise` is for a member with no plan."""
    return f"COALESCE((SELECT {term} FROM people_plan WHERE people_plan.id = {plan_sql(member)}), {otherwise})"


def sees_likes_sql(member: str) -> str:
    return term_sql("sees_likes", member, otherwise="true")


_sees_likes = Statement(f"SELECT {sees_likes_sql(':member')}")
_may_undo = Statement(f"SELECT {term_sql('undo', ':member', otherwise='true')}")
_SHOWN = ("key", "name", "daily_cards", "daily_likes", "sees_likes", "undo")
_describe = Statement(
    f"""SELECT all_dealbreakers, {held_sql("until", ":member")}, {", ".join(_SHOWN)} FROM people_plan
    WHERE id = {plan_sql(":member")}"""
)
_restricting = Statement(
    f"""SELECT listed.value, p.id FROM (SELECT value FROM INTEGERS(:members)) listed, people_plan p
    WHERE p.id = {plan_sql("listed.value")} AND NOT p.all_dealbreakers"""
)


def sees_likes(member: int) -> bool:
    """Whether they may learn who likes them. If not, only how many do."""
    return bool(_sees_likes.rows(member=member)[0][0])


def describe(member: int) -> dict[str, Any] | None:
    for unrestricted, until, *shown in _describe.rows(member=member):
        allowed = None if unrestricted else sorted(allowed_dealbreakers([member]).get(member, ()))
        return dict(zip(_SHOWN, shown, strict=True), until=until, dealbreakers=allowed)
    return None


def may_undo(member: int) -> bool:
    return bool(_may_undo.rows(member=member)[0][0])


def require_undo(member: int) -> None:
    if not may_undo(member):
        raise NotInPlanError("Your plan does not include undo.")


def allowed_dealbreakers(members: Collection[int]) -> dict[int, frozenset[str]]:
    """The keys of the attributes that may be dealbreakers, for those of the members whose plan limits them."""
    plans = dict(_restricting.rows(members=list(members)))
    keys = {
        plan: frozenset(Plan.dealbreakers.through.objects.filter(plan=plan).values_list("attribute__key", flat=True))
        for plan in set(plans.values())
    }
    return {member: keys[plan] for member, plan in plans.items()}
