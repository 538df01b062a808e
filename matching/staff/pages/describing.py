from django.urls import reverse

from cmb.dashboard.panels import Link
from matching.people.models import Profile
from matching.people.preferences import age, gender_names, today


def preferences_of(profile: Profile) -> dict[str, object]:
    """What decides whom someone sees, as a list of facts."""
    return {
        "Status": profile.get_status_display(),
        "Gender and age": f"{profile.get_gender_display()}, {age(profile.born, today())}",
        "Seeks": f"{', '.join(gender_names(profile.seeks))}, {profile.min_age} to {profile.max_age}",
        "Within": f"{profile.max_distance_km:,} km",
    }


def member_link(profile: Profile) -> str:
    return str(Link(profile.name or profile.public_id, reverse("admin:member", args=[profile.pk])))
