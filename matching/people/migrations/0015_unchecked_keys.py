import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("people", "0014_languages")]

    operations = [
        migrations.AlterField(
            model_name=model,
            name=name,
            field=models.ForeignKey(
                db_constraint=False,
                db_index=name != "blocker",
                on_delete=django.db.models.deletion.CASCADE,
                related_name=related_name,
                to="people.profile",
            ),
        )
        for model, name, related_name in (
            ("block", "blocker", "blocks"),
            ("block", "blocked", "blocked_by"),
            ("identityhash", "profile", "identity_hashes"),
        )
    ]
