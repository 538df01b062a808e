from matching.staff.pages import comparison, explanation, members, moderation, overview, places, review, selfies

__all__ = ["comparison", "explanation", "members", "moderation", "overview", "places", "review", "selfies"]
