from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("people", "0012_verification"),
    ]

    operations = [
        migrations.AddField(
            model_name="profile",
            name="photo_previews_json",
            field=models.TextField(db_default="{}", default="{}", editable=False),
        ),
        migrations.AddField(
            model_name="photo",
            name="needs_preview",
            field=models.BooleanField(db_default=True, editable=False, help_text="Stored by 0.1.0, and unread since."),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(condition=models.Q(("needs_preview", True)), fields=["id"], name="photo_needs_preview"),
        ),
    ]
