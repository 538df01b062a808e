from itertools import batched
from typing import Any

from django.db import migrations
from django.db.models import Max

from matching.staff.names import words_of


def sort_words_by_bytes(apps: Any, schema_editor: Any) -> None:
    """So that the words with one beginning are one range of the index."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute('ALTER TABLE staff_nameword ALTER COLUMN word TYPE text COLLATE "C"')


def index_names(apps: Any, schema_editor: Any) -> None:
    name_word = apps.get_model("staff", "NameWord")
    named = apps.get_model("people", "Profile").objects.values_list("pk", "name").iterator()
    for chunk in batched(named, 2000, strict=False):
        name_word.objects.bulk_create(
            name_word(profile_id=pk, word=word) for pk, name in chunk for word in words_of(name)
        )


def note_permissions(apps: Any, schema_editor: Any) -> None:
    """Django makes new permissions after the last migration, so these are the ones that the groups already knew."""
    newest = apps.get_model("auth", "Permission").objects.aggregate(pk=Max("pk", default=0))["pk"]
    apps.get_model("staff", "GroupSettings").objects.create(last_permission=newest)


class Migration(migrations.Migration):
    dependencies = [("staff", "0003_name_words_and_groups"), ("auth", "0012_alter_user_first_name_max_length")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (sort_words_by_bytes, index_names, note_permissions)
    ]
