"""What webhooks say of likes and matches."""

from cmb.webhooks.payloads import Data, webhook
from matching.decisions.events import Liked, LikeWithdrawn, Matched, MatchEnded, MatchEvent
from matching.decisions.models import Match
from matching.people.webhooks import members


@webhook(Liked, LikeWithdrawn)  # type: ignore[arg-type]
def describe_like(like: Liked | LikeWithdrawn) -> Data:
    liker, liked = members(like.liker, like.liked)
    return {"liker": liker, "liked": liked}


@webhook(Matched, MatchEnded)
def describe_match(event: MatchEvent) -> Data:
    public_id, low, high = Match.objects.values_list("public_id", "low", "high").get(pk=event.match)
    return {"match": public_id, "members": members(low, high)}
