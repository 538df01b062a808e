"""Fills an empty service with invented people."""

import numpy as np
from django.db import transaction

from cmb import events
from matching.demo.events import DemoSeeded
from matching.demo.past import invent_past
from matching.demo.people import invent_people
from matching.demo.pictures import add_pictures
from matching.demo.trouble import invent_reports
from matching.feed import history
from matching.learning.jobs import train_now
from matching.staff.figures.rollup import roll_up

PEOPLE = 3000
# A filter is made at its owner's first visit. These give the health page some to sample.
WITH_SEEN_FILTER = 300


def seed(count: int = PEOPLE) -> None:
    random = np.random.default_rng(1)
    with transaction.atomic():  # An interrupted start leaves no half of a demo.
        people = invent_people(random, count)
        add_pictures(people)
        invent_past(random, people)
        invent_reports(people)
        train_now.enqueue_durably("")
    events.publish(DemoSeeded(tuple(person.pk for person in people)))
    for person in people[:WITH_SEEN_FILTER]:
        history.rebuild_filter(person.pk)
    roll_up()
