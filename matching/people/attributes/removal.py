"""For staff, who must be able to take down what a member wrote."""

from collections.abc import Collection

from django.db import transaction

from matching.people.attributes import answers, definitions
from matching.people.services import lock_profile, update_profile


@transaction.atomic
def remove_answers(profile_id: int, keys: Collection[str]) -> None:
    definitions.held()
    given = answers.decode(lock_profile(profile_id).attributes_json)
    update_profile(profile_id, attributes=given | dict.fromkeys(keys))
