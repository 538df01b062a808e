import pytest

from matching.people.models import Plan


@pytest.fixture
def free(town):
    withheld = {"sees_likes": False, "undo": False, "all_dealbreakers": False}
    return Plan.objects.create(key="free", name="Free", is_default=True, daily_cards=50, daily_likes=2, **withheld)


@pytest.fixture
def plus(town):
    return Plan.objects.create(key="plus", name="Plus")
