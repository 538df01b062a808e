import django.db.models.deletion
from django.db import migrations, models

import matching.people.models

KINDS = [("choice", "Choice"), ("choices", "Choices"), ("number", "Number"), ("text", "Text")]


def row_id() -> tuple[str, models.BigAutoField[int, int]]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    dependencies = [("people", "0005_outbox_subscribers")]
    operations = [
        *(
            migrations.AddField("profile", name, models.TextField(db_default="{}", default="{}", editable=False))
            for name in ("attributes_json", "visibility_json", "shown_attributes_json")
        ),
        migrations.CreateModel(
            name="Attribute",
            fields=[
                row_id(),
                ("key", models.CharField(editable=False, max_length=40)),
                ("kind", models.CharField(choices=KINDS, editable=False, max_length=8)),
                ("label", models.CharField(max_length=100)),
                ("loaded_label", models.CharField(editable=False, max_length=100)),
                ("position", models.IntegerField(editable=False)),
                ("sensitive", models.BooleanField(default=False, editable=False)),
                ("retired", models.BooleanField(default=False, editable=False)),
                ("min", models.IntegerField(editable=False, null=True)),
                (
                    "max",
                    models.IntegerField(
                        editable=False, help_text="Of a number, of choices made, or of characters.", null=True
                    ),
                ),
                ("slot", models.IntegerField(editable=False, help_text="Set once it has been a number.", null=True)),
            ],
            options={
                "ordering": ["retired", "position", "pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("key",), name="attribute_key"),
                    models.UniqueConstraint(fields=("slot",), name="attribute_slot"),
                ],
            },
        ),
        migrations.CreateModel(
            name="AttributeOption",
            fields=[
                row_id(),
                ("key", models.CharField(editable=False, max_length=40)),
                ("label", models.CharField(max_length=100)),
                ("loaded_label", models.CharField(editable=False, max_length=100)),
                ("position", models.IntegerField(editable=False)),
                ("retired", models.BooleanField(default=False, editable=False)),
                ("bit", models.IntegerField(editable=False)),
                (
                    "attribute",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="options",
                        to="people.attribute",
                    ),
                ),
            ],
            options={
                "verbose_name": "option",
                "ordering": ["retired", "position", "pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("attribute", "key"), name="attribute_option_key"),
                    models.UniqueConstraint(fields=("bit",), name="attribute_option_bit"),
                ],
            },
        ),
        migrations.CreateModel(
            name="AttributeSettings",
            fields=[
                row_id(),
                ("version", models.CharField(default=matching.people.models.new_public_id, max_length=24)),
                ("prompt_questions", models.JSONField(default=list, help_text="With none, members write their own.")),
                ("most_prompts", models.SmallIntegerField(default=3)),
            ],
        ),
    ]
