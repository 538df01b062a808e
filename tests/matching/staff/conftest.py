import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from matching.staff.groups import create_groups
from tests.browsing import PASSWORD


@pytest.fixture
def hire(town):
    """Makes a member of staff who is in the given groups."""
    create_groups()  # A test that commits empties every table after it.

    def make(name, *groups):
        user = User.objects.create_user(name, password=PASSWORD, is_staff=True)
        user.groups.set([Group.objects.get(name=group) for group in groups])
        return user

    return make


@pytest.fixture
def signed_in(hire):
    def sign_in(name, *groups):
        client = Client()
        client.force_login(hire(name, *groups))
        return client

    return sign_in


@pytest.fixture
def moderator(signed_in):
    return signed_in("moderator", "Moderator")


@pytest.fixture
def analyst(signed_in):
    return signed_in("analyst", "Analyst")
