from django.urls import reverse

from cmb.dashboard.panels import Link
from matching.people import identities
from matching.people.attributes import dealbreakers, definitions
from matching.people.models import Profile, Status
from matching.people.preferences import age, gender_names, today
from matching.safety import sanctions


def preferences_of(profile: Profile) -> dict[str, object]:
    """What decides whom someone sees, as a list of facts."""
    return {
        "Status": profile.get_status_display(),
        "Gender and age": f"{profile.get_gender_display()}, {age(profile.born, today())}",
        "Seeks": f"{', '.join(gender_names(profile.seeks))}, {profile.min_age} to {profile.max_age}",
        "Within": f"{profile.max_distance_km:,} km",
    } | _dealbreakers_of(profile)


def _dealbreakers_of(profile: Profile) -> dict[str, object]:
    """Only which attributes, since a wish can say as much of someone as a hidden answer."""
    if not profile.packed_dealbreakers:
        return {}
    current = definitions.current()
    keys = dealbreakers.in_force(profile.pk, profile.dealbreakers_json, current)
    return {"Dealbreakers on": ", ".join(current.attributes[key].label for key in keys)}


def member_link(profile: Profile) -> str:
    return str(Link(profile.name or profile.public_id, reverse("admin:member", args=[profile.pk])))


def standing_of(profile: Profile) -> str:
    """Their status, which tells a suspension from a ban. Whoever deletes an account still serves its sanction."""
    if profile.status not in (Status.BANNED, Status.DELETED):
        return profile.get_status_display()
    is_erased = profile.status == Status.DELETED
    bar = sanctions.bar_on(identities.accounts_of(profile.pk)) if is_erased else sanctions.in_force(profile.pk)
    if bar and bar.until:
        return f"{'Erased, and suspended' if is_erased else 'Suspended'} until {bar.until:%Y-%m-%d %H:%M} UTC"
    return ("Erased, and barred" if bar else "Erased") if is_erased else "Banned"
