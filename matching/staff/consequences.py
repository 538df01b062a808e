"""What a change to the models will do, in the words of its confirmation."""

from matching.feed.blend import feed_settings

RETIRING = (
    "Its cards stop at once, and its lists and vectors are deleted. "
    "The trained model can be brought back under Blend; any other, by loading it again."
)
RESULT_IS_KEPT = "Its result so far stays under Earlier splits, on the Models page."


def for_the_split(*, ends: bool = False) -> list[str]:
    """Nothing, unless one is running."""
    if not feed_settings().trial_percent:
        return []
    if ends:
        return ["The running split ends, and everyone gets blend A.", RESULT_IS_KEPT]
    return ["The running split starts again from nothing, with its groups drawn afresh.", RESULT_IS_KEPT]
