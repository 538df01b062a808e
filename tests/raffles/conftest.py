import pytest
from django.contrib.auth.models import Permission, User

from benchmarks.servers import free_port


@pytest.fixture
def manager(db):
    user = User.objects.create_user("manager", password="invented", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(content_type__app_label="raffles"))
    return user


@pytest.fixture
def store_down(settings):
    """Call it to cut the set store off. It returns the function that brings it back."""
    usual = settings.CRDT

    def cut():
        settings.CRDT = {"FARM": f"127.0.0.1:{free_port()}"}
        return lambda: setattr(settings, "CRDT", usual)

    return cut
