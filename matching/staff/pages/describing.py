from django.urls import reverse
from django.utils.html import format_html

from matching.people.models import Profile
from matching.people.preferences import age, gender_names, today


def preferences_of(profile: Profile) -> dict[str, object]:
    """What decides whom someone sees, as a list of facts."""
    return {
        "Status": profile.get_status_display(),
        "Is": f"{profile.get_gender_display()}, {age(profile.born, today())}",
        "Seeks": f"{', '.join(gender_names(profile.seeks))}, {profile.min_age} to {profile.max_age}",
        "Within": f"{profile.max_distance_km:,} km",
    }


def member_link(profile: Profile) -> str:
    page = reverse("admin:member", args=[profile.pk])
    return format_html('<a class="staff-link" href="{}"><bdi>{}</bdi></a>', page, profile.name or profile.public_id)
