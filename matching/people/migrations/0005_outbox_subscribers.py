from django.db import migrations

from cmb.migrations._topics import AFTER, BEFORE, carry_over, id_range, one_id


class Migration(migrations.Migration):
    dependencies = [("people", "0004_country_codes"), AFTER]
    run_before = [BEFORE]
    operations = [
        carry_over("profile.changed", "people.index", "member.changed", one_id("profile")),
        carry_over("profiles.loaded", "people.index_loaded", "profiles.loaded", id_range),
        carry_over("photo.removed", "people.delete_photo_files", "photo.removed", lambda key: {"key": key}),
    ]
