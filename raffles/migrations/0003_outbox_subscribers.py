from django.db import migrations

from cmb.migrations._topics import AFTER, BEFORE, carry_over, id_range, one_id


def entry_range(subject: str) -> dict[str, int]:
    return dict(zip(("raffle", "first", "last"), map(int, subject.split(":")), strict=True))


class Migration(migrations.Migration):
    dependencies = [("raffles", "0002_former_profile"), AFTER]
    run_before = [BEFORE]
    operations = [
        carry_over("profile.changed", "raffles.follow_profiles", "member.changed", one_id("profile")),
        carry_over("profiles.loaded", "raffles.follow_loaded_bans", "profiles.loaded", id_range),
        carry_over("match.made", "raffles.credit_matches", "match.made", one_id("match")),
        carry_over("raffle.entries", "raffles.index_entries", "raffle.entries", entry_range),
        carry_over("raffle.frozen", "raffles.free_sets", "raffle.frozen", one_id("raffle")),
    ]
