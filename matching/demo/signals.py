from django.dispatch import Signal

# Sent with `profile_ids` once the demo's people exist, for apps above this one to add their part.
demo_seeded = Signal()
