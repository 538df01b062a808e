from typing import Any

from django.db import migrations, models

# `feed.rare_wishes` repeats this expression. A short pending list keeps searches quick after a load.
INDEX = """CREATE INDEX profile_options ON people_profile USING gin (array_to_tsvector(string_to_array(rtrim(replace(
    packed_options || ' ', ' ', '.' || CAST(gender AS text) || '.' || CAST(cell / 3600000 AS text) || ' ')), ' ')))
    WITH (gin_pending_list_limit = 256) WHERE status = 'active' AND packed_options <> ''"""


def add_index(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(INDEX)


class Migration(migrations.Migration):
    dependencies = [("people", "0009_holds")]
    operations = [
        migrations.AddField("profile", "packed_options", models.TextField(db_default="", default="", editable=False)),
        migrations.RunPython(add_index, migrations.RunPython.noop),  # The index goes with its column.
    ]
