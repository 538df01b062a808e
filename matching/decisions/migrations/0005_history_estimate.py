"""Tells PostgreSQL to expect 100 decisions a viewer.

Where most have made about one, it would find a pair by `decision_history`, and read a whole history for each card.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def set_estimate(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE decisions_decision ALTER viewer_id SET (n_distinct = -0.01)")


class Migration(migrations.Migration):
    dependencies = [("decisions", "0004_free_likes")]

    operations = [migrations.RunPython(set_estimate, migrations.RunPython.noop)]
