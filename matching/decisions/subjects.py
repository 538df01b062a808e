"""The photo or prompt that a like names.

It is stored as it was sent and looked up on the card when read. So a like costs nothing more, its reply tells nothing
of the card, and no text of the liker's is shown that was not screened.
"""

from collections.abc import Mapping
from typing import Any

from matching.people.links import photos_of
from matching.people.models import Profile


def about(*, photo: str = "", prompt: str = "") -> str:
    """For `Decision.about`, from a photo's key or a prompt's question."""
    return f"photo {photo}" if photo else f"prompt {prompt}" if prompt else ""


def describe(named: str, card: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a like. `card` is the liked person's, and is read only if something is named."""
    kind, _, name = named.partition(" ")
    photos, prompts = (card[f"{kind}s"] if kind == one else () for one in ("photo", "prompt"))
    return {
        "liked_photo": next((one for one in photos if one["key"] == name), None),
        "liked_prompt": next((one for one in prompts if one["question"] == name), None),
    }


def own_card(member: int) -> dict[str, Any]:
    """As much of it as a like can name."""
    profile = Profile.objects.only("public_id", "photo_keys", "photo_previews_json", "prompts_json").get(pk=member)
    return {"photos": photos_of(profile), "prompts": profile.prompts}
