from django.db import transaction

from cmb import events
from matching.feed.blend import blend_changed, restarting_split
from matching.feed.events import ModelRetired
from matching.feed.jobs import free_model
from matching.feed.models import Recommender


@transaction.atomic
def retire(model: Recommender) -> None:
    """Take a model out of the feed at once, and free its lists and vectors."""
    with restarting_split(f"{model} was retired."):
        Recommender.objects.filter(pk=model.pk).update(retired=True)
    blend_changed()
    events.publish(ModelRetired(model.pk))
    free_model.enqueue_durably(str(model.pk))
