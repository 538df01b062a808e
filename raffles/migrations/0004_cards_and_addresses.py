from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def note_unnumbered_entries(apps: Any, schema_editor: Any) -> None:
    last = apps.get_model("raffles", "Entry").objects.aggregate(last=models.Max("pk"))["last"]
    apps.get_model("raffles", "Raffle").objects.update(last_unnumbered_entry=last or 0)


class Migration(migrations.Migration):
    dependencies = [("raffles", "0003_outbox_subscribers")]

    operations = [
        migrations.AddField("entrant", "address_changes", models.IntegerField(db_default=0, default=0)),
        migrations.AddField(
            "raffle", "last_unnumbered_entry", models.BigIntegerField(db_default=0, default=0, editable=False)
        ),
        migrations.AlterField(
            "raffle",
            "source_kind",
            models.CharField(
                choices=[
                    ("drand", "A drand round (can be proved fair)"),
                    ("public", "Another public value, such as a lottery result (unverified)"),
                    ("secret", "A secret whose hash is published first (reproducible)"),
                ],
                default="drand",
                max_length=6,
                verbose_name="source of randomness",
            ),
        ),
        migrations.CreateModel(
            name="Alias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=128)),
                ("card", models.IntegerField(null=True)),
                (
                    "entrant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="aliases", to="raffles.entrant"
                    ),
                ),
                (
                    "raffle",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="raffles.raffle",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("name", "raffle"), name="alias_name")],
            },
        ),
        migrations.RunPython(note_unnumbered_entries, migrations.RunPython.noop),
    ]
