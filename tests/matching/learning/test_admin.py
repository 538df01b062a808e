import pytest
from django.contrib.auth.models import Permission
from django.urls import reverse

from cmb.queue.worker import run_until_empty
from matching.learning.training import train
from matching.learning.vectors import table_names
from matching.learning.versions import serving
from tests.admin_forms import confirmed
from tests.matching.learning.towns import two_crowds

pytestmark = pytest.mark.usefixtures("town")


def roll_back(client, version):
    return client.post(reverse("admin:roll_back"), {"version": version.pk}, follow=True).text


@pytest.mark.thorough
def test_staff_see_the_history_and_roll_back_once(admin_client):
    two_crowds()
    _, second, third = (train() for _ in range(3))
    for name, pk in (("trainingrun", third.pk), ("version", third.version.pk)):
        assert admin_client.get(reverse(f"admin:learning_{name}_change", args=[pk])).status_code == 200
    assert "Went live" in admin_client.get(reverse("admin:learning_trainingrun_changelist")).content.decode()
    assert (
        "is live again"
        in confirmed(admin_client, reverse("admin:roll_back"), {"version": third.version.pk}, follow=True).text
    )
    assert "is not live" in roll_back(admin_client, third.version)
    run_until_empty()
    assert serving().get(ranked_at__isnull=False) == second.version


def test_looking_does_not_allow_rolling_back(client, django_user_model):
    two_crowds()
    _, live = (train().version for _ in range(2))
    onlooker = django_user_model.objects.create_user("onlooker", is_staff=True)
    onlooker.user_permissions.add(Permission.objects.get(codename="view_version"))
    client.force_login(onlooker)
    assert str(live) in client.get(reverse("admin:learning_version_changelist")).text
    assert "Not allowed" in roll_back(client, live)
    assert serving().get() == live


@pytest.mark.thorough
@pytest.mark.parametrize("way_back", ["admin:train", "admin:feed_recommender_changelist"])
def test_rolling_back_the_first_version_frees_it_and_staff_can_bring_the_model_back(admin_client, redis, way_back):
    two_crowds()
    first = train().version
    confirmed(admin_client, reverse("admin:roll_back"), {"version": first.pk})
    run_until_empty()
    assert (list(serving()), list(table_names(redis))) == ([], [])
    assert "Its model is retired" in roll_back(admin_client, first)
    if way_back == "admin:train":
        confirmed(admin_client, reverse(way_back), {})
    else:
        admin_client.post(reverse(way_back), {"action": "revive_models", "_selected_action": first.model_id})
    run_until_empty()
    assert serving().get().ranked_at
