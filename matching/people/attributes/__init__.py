"""The profile fields that a team declares for its own app."""
