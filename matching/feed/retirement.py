from django.db import transaction

from matching.feed.blend import blend_changed
from matching.feed.jobs import free_model
from matching.feed.models import Recommender


@transaction.atomic
def retire(model: Recommender) -> None:
    """Take a model out of the feed at once, and have a worker free its lists."""
    Recommender.objects.filter(pk=model.pk).update(retired=True)
    blend_changed()
    free_model.enqueue_durably(str(model.pk))
